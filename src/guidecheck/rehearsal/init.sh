#!/bin/bash
# Process 1 of the rehearsal: init.sh NODE...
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
  [ "$(sinfo --all --noheader --Node --format=%t | grep -cx idle)" = "$1" ]
}

accounting() {
  mkdir -p database /run/mysqld
  # Without grant tables an empty folder will do, and only the cluster can reach the socket.
  daemon mariadb mariadbd --no-defaults --datadir="$PWD/database" --socket=/run/mysqld/mysqld.sock \
    --skip-networking --skip-grant-tables --innodb-buffer-pool-size=32M --innodb-log-file-size=8M \
    --innodb-flush-log-at-trx-commit=0 --innodb-flush-method=nosync --innodb-file-per-table=0 \
    --innodb-use-native-aio=0 --skip-sync-frm --debug-no-sync
  await grep -q 'ready for connections' log/mariadb
  daemon slurmdbd slurmdbd -D
  await listens DbdPort /etc/slurm/slurmdbd.conf
}

start() {
  mkdir -p state /run/munge "${@/#/spool/}"
  daemon sshd /usr/sbin/sshd -D -e
  # --force: munged mistrusts folders whose owner is not mapped into this namespace.
  daemon munged munged --foreground --force --key-file="$PWD/munge.key" --pid-file="$PWD/munged.pid" \
    --seed-file="$PWD/munge.seed"
  await test -S /run/munge/munge.socket.2
  if [ -e /etc/slurm/slurmdbd.conf ]; then accounting; fi
  daemon slurmctld slurmctld -D -c -i
  # A node that finds no controller waits a second before it tries again.
  await listens SlurmctldPort /etc/slurm/slurm.conf
  for node; do daemon "$node" slurmd -D -N "$node"; done
  await idle $#
  await grep -q 'Server listening' log/sshd
  echo ready
}

start "$@" </dev/null &
read -r _
