# shellcheck shell=sh disable=SC2034 # the harness reads these
# With icount=on, the guest's clock is a count of instructions, of 2^shift nanoseconds each.
# QEMU counts them in every mode of the processor, and raises no overflow interrupt.
architecture=ppc64el
triplet=powerpc64le-linux-gnu
kernel_package=linux-image-powerpc64le
machine_settings="counts=polluted skips=no.fixed.rates,mixes.the.modes,no.user-space.read,no.interrupt"

machine_boot() {
    time_limited qemu-system-ppc64 -M pseries,x-vof=on -accel tcg -cpu "${cpu:-POWER8}" \
        -smp "${cpus:-1}" ${icount:+-icount "shift=${shift:-0},sleep=off"} -m 1G -nodefaults -nic none \
        -display none -serial stdio -no-reboot -kernel "$1" -initrd "$2" -append "console=hvc0 $3"
}
