# shellcheck shell=sh disable=SC2034,SC2154 # the harness reads the first, and sets the second
# Bochs's Prescott. It counts nothing, but keeps what is written to the counters' MSRs, so the
# kernel's Netburst driver runs. threads=2 turns Hyper-Threading on.
architecture=amd64
triplet=x86_64-linux-gnu
kernel_package=linux-image-cloud-amd64
modules=msr

# Prints the path of our build, which is kept among the downloads.
bochs_provide() {
    builder=$top_srcdir/ctests/guests/p4/build-bochs
    cache=$(cd "$top_builddir" && realpath "$DOWNLOADS")
    bochs=$cache/bochs-$(uname -m)-$(cksum <"$builder" | cut -d ' ' -f 1)
    (
        flock 9
        [ -x "$bochs" ] ||
            "$builder" "$("$top_srcdir/scripts/fetch-package" source "$cache" bochs)" "$bochs"
    ) 9>"$cache/bochs.lock" && echo "$bochs"
}

# disc_make KERNEL INITRAMFS KERNEL_OPTIONS
disc_make() {
    mkdir disc
    cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
    printf 'default linux initrd=initrd console=ttyS0,115200 %s\n' "$3" >disc/isolinux.cfg
    xorriso -report_about FAILURE -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot \
        -boot-load-size 4 -boot-info-table -graft-points disc "linux=$1" "initrd=$2"
}

# IA32_MISC_ENABLE announces the counters. Their own MSRs are plain storage.
msrs_print() {
    echo '0x1a0 0 00000000 00000081 0 0 0 0'
    # shellcheck disable=SC2046 # a list of numbers
    printf '0x%x 0 0 0 0 0 0 0\n' $(seq $((0x300)) $((0x3f2)))
}

machine_boot() {
    bochs=$(bochs_provide) || fail "Bochs could not be built"
    disc_make "$@"
    msrs_print >msrs.def
    cat >bochsrc <<END
cpu: model=p4_prescott_celeron_336, count=1:1:${threads:-1}, ips=100000000, reset_on_triple_fault=0, ignore_bad_msrs=1, msrs="msrs.def"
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
    time_limited "$bochs" -q -f bochsrc 2>bochs.err | grep -v --line-buffered "ended with status 1 ("
    grep -q "soft power off" bochs.log || tail bochs.err bochs.log
}
