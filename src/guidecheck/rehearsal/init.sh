#!/bin/bash
# Process 1 of the rehearsal: init.sh [WRAPPER...], where WRAPPER is a command that each node is started through.
# It prints "ready", or "died NAME" for a daemon whose log is log/NAME. It ends when its owner sends a line
# or dies, closing its standard input. The kernel then ends every other process inside.

cd /rehearsal/run || exit
umask 022

# daemon NAME COMMAND...
daemon() {
  { "${@:2}" >"log/$1" 2>&1; echo "died $1"; } &
}

await() {
  until "$@" 2>/dev/null; do sleep 0.02; done
}

# listens KEY FILE: whether the port that a setting names is open. Connecting would leave an error in the log.
listens() {
  grep -q "$(printf ' 0100007F:%04X 00000000:0000 0A ' "$(sed -n "s/^$1=//p" "$2")")" /proc/net/tcp
}

idle() {
  [ "$(SLURM_CONF=$1 sinfo --all --noheader --Node --nodes="$(nodes "$1" | paste -sd,)" --format='%t %N' | sort -u |
    grep -cE '^(idle|drain) ')" = "$(nodes "$1" | wc -l)" ]
}

accounting() {
  mkdir -p database /run/mysqld
  # Of MariaDB's own tables, Slurm needs the one for stored procedures: limits are inherited through them.
  { printf '%s\n' 'CREATE DATABASE mysql;' 'USE mysql;'
    grep -sh '^CREATE TABLE IF NOT EXISTS proc ' /usr/share/{mysql/mysql,mariadb/mariadb}_system_tables.sql; } >tables.sql
  # It needs no grant tables, since only the cluster can reach the socket.
  daemon mariadb mariadbd --no-defaults --datadir="$PWD/database" --socket=/run/mysqld/mysqld.sock \
    --skip-networking --skip-grant-tables --innodb-buffer-pool-size=32M --innodb-log-file-size=8M \
    --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --innodb-file-per-table=0 \
    --innodb-use-native-aio=0 --skip-sync-frm --debug-no-sync --init-file="$PWD/tables.sql"
  await grep -q 'ready for connections' log/mariadb
  daemon slurmdbd slurmdbd -D
  await listens DbdPort /etc/slurm/slurmdbd.conf
  fill before
}

# fill STAGE: run the commands that put QoS and accounts into the database.
fill() {
  bash -ex "/etc/slurm/$1.sh" >>log/sacctmgr 2>&1 || { echo "died sacctmgr"; exit; }
}

nodes() {
  sed -n 's/^NodeName=\([^ ]*\).*/\1/p' "$1"
}

# slurm CONF [WRAPPER...]: start one cluster's controller and nodes.
slurm() {
  local state node own=${1%/*}/controller/slurm.conf
  state=$(sed -n 's/^StateSaveLocation=//p' "$1")
  mkdir -p "$state"
  # The folder "state-NAME" belongs to the daemon "slurmctld-NAME".
  [ -e "$own" ] || own=$1
  SLURM_CONF=$own daemon "slurmctld${state#"$PWD/state"}" slurmctld -D -c -i
  # A node that finds no controller waits a second before it tries again.
  await listens SlurmctldPort "$1"
  for node in $(nodes "$1"); do
    mkdir -p "spool/$node"
    SLURM_CONF=$1 daemon "$node" "${@:2}" slurmd -D -N "$node"
  done
}

# A job gets only the nodes that run. dry_run.sh lets a dry run count a twin's spare ones too.
reserve_spares() {
  scontrol create reservation ReservationName=spares StartTime=now Duration=UNLIMITED Users="$(id -un)" Flags=FLEX \
    Nodes="$(nodes /etc/slurm/spares.conf | paste -sd,)"
}

# The cache that lmodrc.lua names. Nobody waits for it: until it is whole, Lmod reads the modulefiles.
spider_cache() {
  mkdir spider && touch spider/begun &&
    HOME=/ nice /usr/share/lmod/lmod/libexec/spider -o spiderT /rehearsal/apps/modules >spider/draft &&
    mv spider/draft spider/spiderT.lua
}

start_slurm() {
  local conf clusters
  shopt -s nullglob
  clusters=(/etc/slurm/slurm.conf /etc/slurm/clusters/*/slurm.conf)
  mkdir -p /run/munge
  daemon sshd /usr/sbin/sshd -D -e
  # --force: munged mistrusts folders whose owner is not mapped into this namespace.
  daemon munged munged --foreground --force --key-file="$PWD/munge.key" --pid-file="$PWD/munged.pid" \
    --seed-file="$PWD/munge.seed"
  await test -S /run/munge/munge.socket.2
  if [ -e /etc/slurm/slurmdbd.conf ]; then accounting; fi
  for conf in "${clusters[@]}"; do slurm "$conf" "$@"; done
  for conf in "${clusters[@]}"; do await idle "$conf"; done
  if [ -e /etc/slurm/slurmdbd.conf ]; then fill after; fi
  if [ -e /etc/slurm/spares.conf ]; then reserve_spares >log/spares 2>&1 || echo "died spares"; fi
  await grep -q 'Server listening' log/sshd
}

start() {
  # shellcheck disable=SC1091
  if [ -e /etc/gridengine/start.sh ]; then . /etc/gridengine/start.sh && start_grid_engine; else start_slurm "$@"; fi
  await test -e modules-written
  echo ready
  if [ -e /etc/lmodrc.lua ]; then spider_cache >log/spider 2>&1; fi
}

start "$@" </dev/null &
read -r _
