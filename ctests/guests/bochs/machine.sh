# shellcheck shell=sh disable=SC2034,SC2154 # the harness reads the first, and sets the second
# What the machines in Bochs share. A second of the guest's is 100 million instructions.
architecture=amd64
triplet=x86_64-linux-gnu
kernel_package=linux-image-cloud-amd64
modules=msr

# Prints the path of our build, which is kept among the downloads.
bochs_provide() {
    sources=$top_srcdir/ctests/guests/bochs
    version=$(cat "$sources/build" "$sources"/pmu.* | cksum | cut -d ' ' -f 1)
    bochs=$DOWNLOADS/bochs-$(uname -m)-$version
    [ -x "$bochs" ] || (
        flock 9
        [ -x "$bochs" ] ||
            "$sources/build" "$("$top_srcdir/scripts/fetch-package" source "$DOWNLOADS" bochs)" "$bochs"
    ) 9>"$DOWNLOADS/bochs.lock" && echo "$bochs"
}

# disc_make KERNEL INITRAMFS KERNEL_OPTIONS
disc_make() {
    mkdir disc
    cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
    printf 'default linux initrd=initrd console=ttyS0,115200 %s\n' "$3" >disc/isolinux.cfg
    xorriso -report_about FAILURE -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot \
        -boot-load-size 4 -boot-info-table -graft-points disc "linux=$1" "initrd=$2" 2>xorriso.log ||
        fail "$(cat xorriso.log)"
}

# bochs_boot PMU_MODEL CPU_OPTIONS KERNEL INITRAMFS KERNEL_OPTIONS
bochs_boot() {
    bochs=$(bochs_provide) || fail "Bochs could not be built"
    # After a panic, a triple fault ends the run. Any other way to reboot would start it again.
    # Bochs's MWAIT can miss the write that should wake a CPU, which then sleeps for seconds.
    disc_make "$3" "$4" "$5 reboot=triple idle=halt"
    cat >bochsrc <<END
cpu: $2, ips=100000000, reset_on_triple_fault=0, ignore_bad_msrs=1
memory: guest=256, host=256
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=/dev/stdout
speaker: enabled=0
log: bochs.log
error: action=ignore
panic: action=fatal
END
    # Bochs reports a power-off as a panic, with status 1.
    time_limited env BOCHS_PMU="$1" "$bochs" -q -f bochsrc 2>bochs.err |
        grep -av --line-buffered -e "ended with status 1 (" -e '^====' -e '^  *\(Bochs x86\|Built from\|Timestamp\)'
    grep -q "soft power off" bochs.log bochs.err || tail bochs.err bochs.log
}
