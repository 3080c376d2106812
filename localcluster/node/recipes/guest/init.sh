#!/usr/bin/busybox sh
# The guest's first process. Under emulation, systemd would cost more than all the rest of the start.
set -e
export PATH=/usr/sbin:/usr/bin
# The guest has memory to spare, and no CPU for Go's collector.
export GOGC=400

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm /etc/node
mount -t devpts devpts /dev/pts
mount --make-rshared /
/usr/sbin/modprobe -a virtio_blk virtio_net virtio-rng overlay bridge veth
# With the multi-generation LRU, file cache stays out of the working set, which it does not on most nodes.
echo n >/sys/kernel/mm/lru_gen/enabled

disk() {
    for serial in /sys/block/vd*/serial; do
        if [ "$(cat "$serial")" = "$1" ]; then echo "/dev/$(basename "$(dirname "$serial")")"; fi
    done
}
tar -xf "$(disk settings)" -C /etc/node

hostname localhost
ip link set lo up
ip link set eth0 up
ip address add 10.96.0.15/24 dev eth0
ip route add default via 10.96.0.2
echo 1 >/proc/sys/net/ipv4/ip_forward
/usr/sbin/iptables -t nat -A POSTROUTING -s 10.244.0.0/24 -o eth0 -j MASQUERADE

containerd --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done
ctr --namespace k8s.io images import /etc/node/images.tar
# Unpacking a real layer takes minutes here, so each layer only names the disk that is mounted in its place.
for marker in /var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots/*/fs/disk; do
    mount -t ext4 -o ro "$(disk "$(cat "$marker")")" "$(dirname "$marker")"
done

kubelet --config=/etc/node/kubelet.json --kubeconfig=/etc/node/kubeconfig --node-ip=10.96.0.15 &
# The shell reaps orphans while it waits, and its end stops the guest.
wait $!
