#!/usr/bin/env bash
# Runs a command beside a Slurm of two nodes, each with two pretended GPUs. All of it lives in
# network and process namespaces of its own, so it can neither be reached nor be left running.
set -euo pipefail

if [[ -z ${WARPKIN_TEST_CLUSTER:-} ]]; then
    WARPKIN_TEST_CLUSTER=$(mktemp -d)
    export WARPKIN_TEST_CLUSTER PATH=$PATH:/usr/sbin:/sbin
    trap 'rm -rf "$WARPKIN_TEST_CLUSTER"' EXIT
    as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    unshare "${as_root[@]}" --net --pid --fork --mount-proc --kill-child "$0" "$@"
    exit
fi

home=$WARPKIN_TEST_CLUSTER
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with one address only, Slurm resolves none
mkdir "$home"/{state,n1,n2}
for gpu in 0 1 2 3; do ln -s /dev/null "$home/gpu$gpu"; done
cat >"$home/slurm.conf" <<EOF
ClusterName=warpkin
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
TmpFS=$home/%n
SlurmctldPidFile=$home/controller.pid
SlurmctldLogFile=$home/controller.log
SlurmdPidFile=$home/%n.pid
SlurmdLogFile=$home/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=5
GresTypes=gpu
NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=16 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES
EOF
printf 'NodeName=n%d Name=gpu File=%s/gpu[%s]\n' 1 "$home" 0-1 2 "$home" 2-3 >"$home/gres.conf"
echo CgroupPlugin=cgroup/v1 >"$home/cgroup.conf"
export SLURM_CONF=$home/slurm.conf

mungekey --create --keyfile="$home/key"
munged --force --key-file="$home/key" --socket="$home/munge.socket" --pid-file="$home/munge.pid" \
    --log-file="$home/munge.log" --seed-file="$home/seed"
slurmctld -c
slurmd -N n1
slurmd -N n2
"$@" || {
    tail -n 20 "$home"/*.log
    exit 1
}
