# shellcheck shell=sh disable=SC2034 # the harness reads these
# With -icount, QEMU counts instructions exactly, and the guest's clock is that count: an
# instruction takes 2^shift nanoseconds, and as many cycles.
# pmus=2 makes two CPUs with a PMU each: a Cortex-A57's and a Cortex-A53's.
architecture=arm64
triplet=aarch64-linux-gnu
kernel_package=linux-image-cloud-arm64
machine_settings="counts=exact skips=no.fixed.rates"

qemu() {
    time_limited qemu-system-aarch64 -M virt,gic-version=3 -accel tcg \
        -cpu "${cpu:-max,pauth-impdef=on}" -smp "${cpus:-${pmus:-1}}" \
        -icount "shift=${shift:-0},sleep=off" -m 1G -nodefaults -nic none -display none "$@"
}

# An interrupt's fourth cell names the CPUs that it serves. PCIe's map has three, so it must go.
two_pmu_tree_print() {
    qemu -M dumpdtb=plain.dtb >/dev/null 2>&1
    dtc -q -I dtb plain.dtb | sed -E -e '/#interrupt-cells/s/0x03/0x04/' \
        -e '/\sinterrupts = /s/(0x\w+ 0x\w+ 0x\w+)/\1 0/g'
    cat <<'END'
&{/intc@8000000} {
    ppi-partitions {
        big: interrupt-partition-0 { affinity = <&{/cpus/cpu@0}>; };
        little: interrupt-partition-1 { affinity = <&{/cpus/cpu@1}>; };
    };
};
/ {
    /delete-node/ pmu;
    /delete-node/ pcie@10000000;
    pmu-big { compatible = "arm,cortex-a57-pmu"; interrupts = <1 7 4 &big>; };
    pmu-little { compatible = "arm,cortex-a53-pmu"; interrupts = <1 7 4 &little>; };
};
END
}

machine_boot() {
    set -- -kernel "$1" -initrd "$2" -append "console=ttyAMA0 $3"
    if [ "${pmus:-1}" = 2 ]; then
        two_pmu_tree_print | dtc -q -o two.dtb
        set -- "$@" -dtb two.dtb
    fi
    qemu -serial stdio -no-reboot "$@"
}
