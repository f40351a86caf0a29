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
  . /etc/gridengine/fill.sh
}

has_reported() { qhost | grep -q "^$HOSTNAME  *[^- ]"; }

start_grid_engine() {
  . /etc/default/gridengine
  daemon sshd /usr/bin/python3 -IS /etc/gridengine/inetd.py "$LISTENER" /usr/sbin/sshd -i -e
  exec {LISTENER}<&-
  (set -e; prepare_grid_engine) >log/qconf 2>&1
  (($? == 0)) || { echo "died qconf"; exit; }
  # SGE_ND keeps a daemon in the foreground.
  daemon qmaster env SGE_ND=1 sge_qmaster
  await qconf -as "$HOSTNAME" >/dev/null
  (set -e; fill_grid_engine) >>log/qconf 2>&1
  (($? == 0)) || { echo "died qconf"; exit; }
  daemon execd env SGE_ND=1 sge_execd
  await has_reported
}
