#!/bin/sh
# A guest's first process. It brings up Soft-RoCE, and then runs the commands that come on the second serial port.
set -e
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in /modules/*; do
    insmod "$module"
done
# A neighbour stays known, so that no case depends on how soon a slow switch passes ARP.
echo 86400000 >/proc/sys/net/ipv4/neigh/eth0/base_reachable_time_ms
ip link set lo up
ip link set eth0 up
rdma link add rxe0 type rxe netdev eth0
set +e

tcp_listens() {
    grep -qE '^ *[0-9]+: [0-9A-F:]+ [0:]+ 0A ' /proc/net/tcp /proc/net/tcp6
}

rdma_listens() {
    rdma resource show cm_id | grep -q LISTEN
}

# Runs a server, and says when a client can connect. The first argument is the test for that.
serve() {
    listens=$1
    shift
    "$@" &
    until "$listens"; do
        kill -0 $! || break
        sleep 0.2
    done
    echo listening
    wait $!
}

exec <>/dev/ttyS1 >&0 2>&0
stty raw -echo
echo "@status 0"
while read -r command; do
    eval "$command"
    printf '\n@status %s\n' $?
done
