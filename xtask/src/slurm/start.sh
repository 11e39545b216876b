# Configures Slurm and starts its daemons. This runs only inside xtask's namespaces.
set -eu
folder=$1 munged=$2 slurmctld=$3 slurmd=$4
mount -t tmpfs -o mode=755 tmpfs "$folder"
cd "$folder"
mkdir state spool tmp

# The node claims more processors than it has, as the tests queue for the real ones themselves.
cat >slurm.conf <<END
ClusterName=rankwire
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$folder/munge.sock
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
TmpFS=$folder/tmp
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=localhost CPUs=256 State=UNKNOWN
PartitionName=all Nodes=localhost Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >cgroup.conf

(umask 077 && head -c 128 /dev/urandom >munge.key)
"$munged" --force --socket="$folder/munge.sock" --key-file="$folder/munge.key" \
    --log-file="$folder/munge.log" --seed-file="$folder/munge.seed" --pid-file="$folder/munge.pid"
"$slurmctld" -c >start.log 2>&1
"$slurmd" >>start.log 2>&1
