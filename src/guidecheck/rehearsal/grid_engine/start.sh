# shellcheck shell=bash disable=SC1091,SC2154,SC2181
# Starts sshd and Grid Engine. init.sh sources this, and defines what it uses. config.py writes the files.

# add_queue SETTING...: add a queue that differs from Grid Engine's template in these lines.
add_queue() {
  { qconf -sq | grep -vwf <(printf '^%s\n' "${@%% *}"); printf '%s\n' "$@"; } >queue && qconf -Aq queue
}

prepare_grid_engine() {
  local folder share=/usr/share/gridengine tools=/usr/lib/gridengine
  mkdir -p sge/{bin,lib,utilbin,database,execd,qmaster/job_scripts}
  for folder in bin lib utilbin; do ln -s $tools "sge/$folder/$($share/util/arch)"; done
  ln -s $share/util sge/
  $tools/spoolinit berkeleydb libspoolb "$PWD/sge/database" init
  $tools/spooldefaults configuration /etc/gridengine/global
  $tools/spooldefaults complexes $share/util/resources/centry
  $tools/spooldefaults usersets $share/util/resources/usersets
  $tools/spooldefaults managers "$(id -un)"
}

fill_grid_engine() {
  qconf -ssconf | sed '/^schedule_interval/s/ .*/ 0:0:1/; /^flush_.*_sec/s/ .*/ 1/; /^queue_sort_method/s/ .*/ seqno/' >scheduling
  qconf -Msconf scheduling
  if [ -s /etc/gridengine/resources ]; then qconf -sc | cat - /etc/gridengine/resources >resources && qconf -Mc resources; fi
  # Jobs may submit jobs.
  qconf -ah "$(paste -sd, /etc/gridengine/nodes)"
  qconf -as "$(paste -sd, /etc/gridengine/nodes)"
  . /etc/gridengine/fill.sh
}

# Runs a command without the right to change the network.
plainly() { setpriv --inh-caps=-all --ambient-caps=-all "$@"; }

# join DEVICE: give the device this host's address.
join() {
  ip link set lo up && ip address add "$(getent hosts "$(hostname)" | cut -d' ' -f1)/8" dev "$1" && ip link set "$1" up
}

# node NAME: run a host's daemon. Each listens on the same port, so each has a network device of its own.
node() {
  hostname "$1" && ip link add name eth0 type veth peer name "$1" netns 1 &&
    nsenter --target 1 --net ip link set dev "$1" master switch up && join eth0 && unset -f node join &&
    export -fn plainly && plainly sge_execd
}

have_reported() { [ "$(qhost | grep -c '^node[0-9]*  *[^- ]')" = "$(wc -l </etc/gridengine/nodes)" ]; }

# stage LOG COMMAND...: run a command of which no part may fail.
stage() {
  (set -e; "${@:2}") >>"log/$1" 2>&1
  (($? == 0)) || { echo "died $1"; exit; }
}

start_grid_engine() {
  local name
  . /etc/default/gridengine
  export SGE_ND=1 # This keeps a daemon in the foreground.
  export -f plainly join node
  daemon sshd plainly /usr/bin/python3 -IS /etc/gridengine/inetd.py "$LISTENER" /usr/sbin/sshd -i -e
  exec {LISTENER}<&-
  stage network ip link add name switch address 02:00:00:00:00:01 type bridge
  stage network join switch
  stage qconf prepare_grid_engine
  daemon qmaster plainly sge_qmaster
  await qconf -as "$HOSTNAME" >/dev/null
  stage qconf fill_grid_engine
  # shellcheck disable=SC2016
  while read -r name; do daemon "$name" unshare --net --uts bash -c 'node "$0"' "$name"; done </etc/gridengine/nodes
  await have_reported
}
