# shellcheck shell=bash
# Makes the guests' kernels and root file systems from Debian's packages. They
# are only unpacked, so no maintainer script runs on the host. Source this file
# after scripts/lib.sh.

# Images are kept between runs, until a file that they are made from changes.
# shellcheck disable=SC2154 # from lib.sh
images=$tools/machines/$(cat e2e/machines/guest/{images.sh,init} | sha256sum | cut -c -12)
PATH=$PATH:/usr/sbin:/sbin

base_packages=(base-files bash bsdutils coreutils dash diffutils findutils git grep gzip libc-bin make mawk sed tar util-linux)
machine_packages=(apparmor busybox-static mount sudo)
docker_packages=(docker.io docker-cli)

need_host_tools() {
  need_debian cpio cpio
  need_debian depmod kmod
  need_debian fakeroot fakeroot
  need_debian mke2fs e2fsprogs
  need_debian xz xz-utils
  case $1 in
  amd64) need_debian qemu-system-x86_64 qemu-system-x86 ;;
  arm64) need_debian qemu-system-aarch64 qemu-system-arm ;;
  esac
}

debian_mirror() {
  [ -z "${FUMEHOOD_DEBIAN_MIRROR-}" ] || { echo "$FUMEHOOD_DEBIAN_MIRROR" && return; }
  alone apt as_root apt-get update -qq >&2 || true # another source may be out of reach
  # shellcheck disable=SC2016 # a field of apt's
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | head -n 1 | grep . ||
    die "apt has no Debian source here; set FUMEHOOD_DEBIAN_MIRROR to the address of one"
}

# use_suite ARCH SUITE DIR points guest_apt at that suite, with its state in DIR.
use_suite() {
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  [ -e $keyring ] || need_debian debian-archive-keyring debian-archive-keyring
  [ -n "${mirror-}" ] || mirror=$(debian_mirror)
  apt_dir=$3
  mkdir -p "$apt_dir"/{lists/partial,archives/partial,none}
  touch "$apt_dir/status"
  echo "deb [signed-by=$keyring] $mirror $2 main" >"$apt_dir/sources.list"
  apt_options=(-o "Dir::State::lists=$apt_dir/lists" -o "Dir::State::status=$apt_dir/status" -o "Dir::Cache=$apt_dir"
    -o "Dir::Etc::sourcelist=$apt_dir/sources.list" -o "Dir::Etc::sourceparts=$apt_dir/none"
    -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
    -o Acquire::Retries=3 -o Acquire::Languages=none -o Debug::NoLocking=1)
  guest_apt update --error-on=any
}

guest_apt() { apt-get -qq "${apt_options[@]}" "$@"; }

# unpack DIR PACKAGE... adds the packages, and all that they depend on, to DIR.
unpack() {
  local deb
  guest_apt install -y --download-only --no-install-recommends "${@:2}" >/dev/null
  mkdir -p "$1"
  for deb in "$apt_dir"/archives/*.deb; do
    [ ! -e "$deb.unpacked" ] || continue
    dpkg-deb --fsys-tarfile "$deb" | tar -xp --no-same-owner --keep-directory-symlink -C "$1" \
      --exclude=./usr/share/{doc,info,locale,man,perl} --exclude='./usr/lib/*/'{gconv,perl,'libperl*'}
    touch "$deb.unpacked"
  done
}

# configure DIR does what the maintainer scripts would have.
configure() (
  cd "$1" || exit
  ln -s mawk usr/bin/awk
  printf '%s\n' root:x:0:0::/root:/bin/bash nobody:x:65534:65534::/nonexistent:/bin/false >etc/passwd
  printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
  echo '127.0.0.1 localhost guest' >etc/hosts
)

add_user() (
  cd "$1" || exit
  echo 'runner:x:1001:1001::/home/runner:/bin/bash' >>etc/passwd
  echo 'runner:x:1001:' >>etc/group
  printf '%s:*:20000:0:99999:7:::\n' root runner >etc/shadow
  for kind in auth account password session session-noninteractive; do
    echo "${kind%-*} required pam_permit.so" >"etc/pam.d/common-$kind"
  done
  echo 'runner ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/runner
  chmod 440 etc/sudoers.d/runner
  mkdir -p home/runner opt/test
)

# need_root_image ARCH makes root.img, and base.tar for Docker to start from.
need_root_image() {
  need_host_tools "$1"
  [ ! -d "$images/root-$1" ] || return 0
  echo "making the $1 root file system" >&2
  local dir=$work/root-$1 more=("${machine_packages[@]}")
  [ "$1" != amd64 ] || more+=("${docker_packages[@]}")
  use_suite "$1" trixie "$dir/apt"
  unpack "$dir/tree" "${base_packages[@]}"
  configure "$dir/tree"
  mkdir "$dir/out"
  tar -cf "$dir/out/base.tar" --owner=0 --group=0 -C "$dir/tree" .
  unpack "$dir/tree" "${more[@]}"
  add_user "$dir/tree"
  fakeroot mke2fs -q -t ext4 -O ^has_journal -d "$dir/tree" "$dir/out/root.img" 6G >/dev/null
  cp "$dir/tree/usr/bin/busybox" "$dir/out/"
  keep "$dir" "root-$1"
}

# need_kernel ARCH SUITE makes vmlinuz and initrd. It needs the root image's busybox.
need_kernel() {
  [ ! -d "$images/kernel-$1-$2" ] || return 0
  echo "fetching the $1 kernel of $2" >&2
  local dir=$work/kernel-$1-$2 package version module n=10
  use_suite "$1" "$2" "$dir/apt"
  package=$(apt-cache "${apt_options[@]}" depends "linux-image-cloud-$1" | awk '$1 == "Depends:" && /linux-image/ { print $2 }')
  version=${package#linux-image-}
  mkdir -p "$dir"/{out,tree/usr/lib,initrd/{dev,modules,root}}
  ln -s usr/lib "$dir/tree/lib"
  (cd "$dir" && guest_apt download "$package")
  dpkg-deb --fsys-tarfile "$dir"/*.deb | tar -x --keep-directory-symlink -C "$dir/tree"
  depmod -b "$dir/tree" "$version"
  for module in $(modprobe -d "$dir/tree" -S "$version" -C /dev/null --show-depends -a virtio_pci virtio_blk crc32c_generic ext4 overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
    xz -dcf "$module" >"$dir/initrd/modules/$n.ko"
    n=$((n + 1))
  done
  cp "$images/root-$1/busybox" e2e/machines/guest/init "$dir/initrd/"
  (cd "$dir/initrd" && find . | cpio --quiet -o -H newc -R 0:0) >"$dir/out/initrd"
  cp "$dir/tree/boot/vmlinuz-$version" "$dir/out/vmlinuz"
  keep "$dir" "kernel-$1-$2"
}

# keep DIR NAME stores DIR/out under a name that it gets only once it is whole.
keep() {
  mkdir -p "$images"
  mv "$1/out" "$images/$2.$$"
  mv -T "$images/$2.$$" "$images/$2" || rm -r "${images:?}/$2.$$" # another run was first
  rm -rf "$1"
}

# need_vm_kernel unpacks a kernel for the vm tier, and names it in vm_kernel. The
# cloud kernels above have no 9p.
need_vm_kernel() {
  need_host_tools amd64
  if [ ! -d "$images/vm" ]; then
    echo "fetching the kernel for the vm tier" >&2
    local dir=$work/vm package
    use_suite amd64 trixie "$dir/apt"
    package=$(apt-cache "${apt_options[@]}" depends linux-image-amd64 | awk '$1 == "Depends:" && /linux-image/ { print $2 }')
    mkdir -p "$dir/out/usr/lib"
    ln -s usr/lib "$dir/out/lib"
    (cd "$dir" && guest_apt download "$package")
    dpkg-deb --fsys-tarfile "$dir"/*.deb | tar -x --keep-directory-symlink -C "$dir/out" --wildcards \
      './boot/*' '*/modules.*' '*/kernel/drivers/virtio/*' '*/9p/*' '*/netfs/*'
    depmod -b "$dir/out" "${package#linux-image-}"
    keep "$dir" vm
  fi
  # shellcheck disable=SC2034 # for the caller
  vm_kernel=$(echo "$images"/vm/boot/vmlinuz-*)
}
