#!/bin/sh
# The file of pmumap stat -o has one writer, and takes its counts wherever the shell could write.
# shellcheck source=ctests/command/expect.sh
. "${top_srcdir:?}/ctests/command/expect.sh"

skip_unless_counting

for launcher in PMI_RANK OMPI_COMM_WORLD_RANK SLURM_PROCID; do
    # shellcheck disable=SC2016 # for the command to expand
    run 0 env $launcher=12 pmumap stat -e FAULTS --json -o '%r-%h-%p-%%r-5%' sh -c 'echo $PPID'
    mv "12-$(uname -n)-$(cat out)-%r-5%" out
    equal "$(json rank) $(json counts 0 rank) $(json counts 0 host)" "12 12 $(uname -n)"
done

run 2 pmumap stat -e FAULTS -o same pmumap stat -e FAULTS -o same touch ran
has err 'same: another process is writing it.*%r'
has same '^perf::FAULTS'
run 2 pmumap stat -e FAULTS -I 1ms -o live sh -c \
    'until [ -s live ]; do sleep 0.01; done; pmumap stat -e FAULTS -o live touch ran'
has err 'live: another process is writing it'

# Ranks that never meet in time are told apart too, but an earlier job's file is replaced.
if [ "$(stat -f -c %T .)" = ext2/ext3 ] || [ "$(stat -f -c %T .)" = xfs ]; then
    run 0 env PMI_SIZE=2 PMI_RANK=0 pmumap stat -e FAULTS -o ranks true
    run 2 env PMI_SIZE=2 PMI_RANK=1 pmumap stat -e FAULTS -o ranks touch ran
    has err 'ranks: another rank of this job'
    touch -d '1 day ago' ranks
    run 0 env PMI_SIZE=2 PMI_RANK=1 PMI_JOBID=7 pmumap stat -e FAULTS -o ranks true
    touch -d '1 day ago' ranks
    run 2 env PMI_SIZE=2 PMI_RANK=0 PMI_JOBID=7 pmumap stat -e FAULTS -o ranks touch ran
    run 0 env PMI_SIZE=2 PMI_RANK=0 PMI_JOBID=8 pmumap stat -e FAULTS -o ranks true
else
    echo 'SKIPPED: this file system may lack extended attributes'
fi

run 2 pmumap stat -e FAULTS -o missing/counts touch ran
[ ! -e ran ] || fail 'the command ran'
run 2 pmumap stat -e FAULTS -o /dev/full true
has err 'cannot write /dev/full: No space.*the counts follow' '^perf::FAULTS +[0-9]'
run 2 sh -c 'ulimit -f 1; pmumap stat -M os --json -o large true'
has err 'cannot write large'
[ ! -e large ] || fail 'part of a file was left'

echo old >kept
chmod 640 kept
ln -s kept link
run 127 pmumap stat -e FAULTS -o link ./missing
# shellcheck disable=SC2016 # for the command to expand
run 137 pmumap stat -e FAULTS -o link sh -c 'kill -KILL $PPID'
equal "$(cat kept)" old
run 0 pmumap stat -e FAULTS -o link true
has kept '^perf::FAULTS'
equal "$(stat -c %a kept)" 640

# The file itself is written, so its other names have the counts, and a longer text leaves nothing.
seq 1000 >first
ln first second
run 0 pmumap stat -e FAULTS --csv -o first true
equal "$(($(wc -l <second)))" 2
run 127 pmumap stat -e FAULTS -o unwritten ./missing
[ ! -e unwritten ] || fail 'an empty file was left'
run 0 pmumap stat -e FAULTS -o /dev/stdout echo own
has out '^own$' '^perf::FAULTS'

# The command removes the file, or its folder.
mkdir folder
run 0 pmumap stat -e FAULTS -o folder/counts rm folder/counts
has folder/counts '^perf::FAULTS'
run 2 pmumap stat -e FAULTS -o folder/counts rm -r folder
has err 'cannot write folder/counts' '^perf::FAULTS +[0-9]'
