# shellcheck shell=sh disable=SC2034 # the harness reads these
# With -icount, QEMU counts instructions exactly, and the guest's clock is that count.
architecture=arm64
triplet=aarch64-linux-gnu
kernel_package=linux-image-cloud-arm64

machine_boot() {
    time_limited qemu-system-aarch64 -M virt -accel tcg -cpu "${cpu:-max,pauth-impdef=on}" \
        -smp "${cpus:-1}" -icount "shift=${shift:-0},sleep=off" -m 1G -nodefaults -nic none -display none \
        -serial stdio -no-reboot -kernel "$1" -initrd "$2" -append "console=ttyAMA0 $3"
}
