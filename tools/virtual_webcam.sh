#!/usr/bin/env bash
# Tries the webcam path against Linux's `vivid` V4L2 driver in an emulated machine: capture, a busy device,
# unplugging and plugging in again. The machine has no network, and sees the installation read-only.
# Usage: tools/virtual_webcam.sh linux-image-VERSION-amd64.deb [PYTHON]
# Needs Debian's qemu-system-x86, busybox-static and cpio.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
python=$("${2:-$repository/.venv/bin/python}" -c 'import sys; print(sys.executable)')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

dpkg-deb -x "$1" "$work/kernel"
release=$(ls "$work/kernel/lib/modules")
modules=$work/kernel/lib/modules/$release
busybox depmod -b "$work/kernel" "$release"
mkdir -p "$work"/root/{bin,dev,proc,sys,lib/modules/"$release"}
cp "$(command -v busybox)" "$work/root/bin/"
(cd "$modules" && grep -E '/(virtio_pci|9pnet_virtio|9p|vivid)\.ko:' modules.dep | tr -s ': ' '\n' | sort -u |
    xargs cp --parents -t "$work/root/lib/modules/$release" modules.dep)

folders=(/usr /etc/alternatives "$repository")
mapfile -t -O 3 folders < <("$python" -c 'import sys; print(sys.base_prefix, sys.prefix, sep="\n")')
shares=()
mounts=
for i in "${!folders[@]}"; do
    shares+=(-virtfs "local,path=${folders[i]},mount_tag=s$i,security_model=none,readonly=on")
    mounts+="mkdir -p '${folders[i]}'; mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 s$i '${folders[i]}'; "
done

cat >"$work/root/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs none /dev; mount -t proc none /proc; mount -t sysfs none /sys
modprobe -a virtio_pci 9pnet_virtio 9p
modprobe vivid n_devs=1 node_types=0x1 num_inputs=1 input_types=0
$mounts
ln -s /usr/lib64 /lib64; ln -s /usr/lib/x86_64-linux-gnu /lib/
cd '$repository'
python='$python'
END
cat >>"$work/root/init" <<'END'
await() { for _ in $(seq 180); do eval "$1" && return; kill -0 $run || break; sleep 1; done; echo "FAILED: $1"; cat /said; poweroff -f; }
frames() { grep -c '"type": "frame"' /out; }
driver=/sys/bus/platform/drivers/vivid
"$python" -m rtdet doctor | grep camera
"$python" -m rtdet run 0 --size 640x360 --fps 5 --headless --jsonl - --record /out.mp4 >/out 2>/said &
run=$!
await '[ $(frames) -gt 5 ]'
"$python" -m rtdet run 0 --headless; busy=$?
echo vivid.0 >$driver/unbind
await 'grep -q "\"lost\"" /out'
await 'grep -q "is not there" /said'
seen=$(frames)
echo vivid.0 >$driver/bind
await '[ $(frames) -gt $((seen + 5)) ]'
kill $run; wait $run; status=$?
cat /said; head -1 /out; grep -v '"type": "frame"' /out
[ $busy = 1 ] && [ $status = 0 ] && [ -s /out.mp4 ] && grep -q '"restored"' /out &&
    grep -q '640x360 YUYV' /said && grep -q '"width": 640, "height": 360' /out && echo PASSED
poweroff -f
END
chmod +x "$work/root/init"
(cd "$work/root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"

qemu-system-x86_64 -cpu Nehalem -m 1024 -nographic -no-reboot -nic none "${shares[@]}" </dev/null \
    -kernel "$work/kernel/boot/vmlinuz-$release" -initrd "$work/initramfs" -append 'console=ttyS0 quiet panic=-1' |
    tee "$work/log"
grep -q PASSED "$work/log"
