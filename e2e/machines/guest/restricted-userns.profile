# Stands for Ubuntu's kernel.apparmor_restrict_unprivileged_userns, which
# Debian's kernel lacks. The effect is the same: a user namespace can be
# created, but no capability can be used in it, and sudo is not confined.
abi <abi/4.0>,

profile restricted-userns flags=(attach_disconnected, mediate_deleted) {
  userns,
  deny capability,

  /{,**} rwlkm,
  /** ix,
  /usr/bin/sudo ux,
  mount, umount, pivot_root,
  network, unix, signal, ptrace, mqueue, io_uring,
}
