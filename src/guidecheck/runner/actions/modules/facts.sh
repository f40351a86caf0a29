# shellcheck shell=bash disable=SC2329
# Prints what a machine's facts are made from. Each part is a name and a text, and both end in NUL.

exec 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
part() {
  printf '%s\0' "$1"
  "${@:2}"
  printf '\0'
}
# Prints PATH=CONTENT for each of the files that can be read.
files() { grep -sH '' "$@" </dev/null | sed 's/:/=/'; }

mounts() {
  local device folder kind options rest
  while read -r device folder kind options rest; do
    [[ ($device == [/\\]* || $device == *:/*) && $kind != none ]] || continue
    # A file server that is away must not hold up the other facts.
    echo "$device $folder $kind $options $rest $(timeout -s KILL 10 stat -fc '%S %b %a %c %d' "$(printf %b "${folder//\\/\\0}")")"
  done </proc/mounts
}

own_names() {
  local address
  read -r address _ < <(timeout 10 getent ahosts "$(uname -n)") && timeout 10 getent hosts "$address"
}

programs() { type -P dnf5 dnf yum zypper apt-get; }

part uname uname -snrm
part kernel_version uname -v
part names own_names
part bits getconf LONG_BIT
part nproc env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc
part ids echo "$(id -ru) $(id -u) $(id -rg) $(id -g) $(id -un)"
part passwd getent passwd "$(id -u)"
part date date '+%s %N %z %Z'
for file in /etc/{os-release,debian_version,machine-id,resolv.conf} /proc/{meminfo,cpuinfo,uptime,loadavg,cmdline,1/comm} \
  /proc/sys/crypto/fips_enabled /sys/fs/selinux/enforce /etc/selinux/config; do
  part "$file" cat "$file"
done
part apparmor ls -d /sys/kernel/security/apparmor
part systemd ls -d /run/systemd/system
part programs programs
part dmi files /sys/devices/virtual/dmi/id/{bios,board,chassis,product,sys}_*
part links files /sys/class/net/*/{address,mtu,operstate,type,speed,flags}
part addresses ip -o address
part routes ip -4 route show default
part mounts mounts
part uuids find /dev/disk/by-uuid -type l -printf '%l %f\n'
exit 0
