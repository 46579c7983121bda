# scripts/package fills in the variables, and runs nfpm in the folder that it has staged.
name: rouse
version: ${DEB_VERSION}
version_schema: none
arch: ${GOARCH}
section: devel
priority: optional
maintainer: The rouse maintainers
license: MIT
description: |-
  keeps coding agents working unattended in tmux
  rouse delivers each message to an agent exactly once, and brings the agent
  back on its own session after a crash, a freeze or a reboot.
depends: [tmux]
recommends: [dbus-user-session]
contents:
  - {src: bin/roused, dst: /usr/bin/roused, file_info: {mode: 0755}}
  - {src: bin/rouse, dst: /usr/bin/rouse, file_info: {mode: 0755}}
  - {src: bin/rouse-hook, dst: /usr/bin/rouse-hook, file_info: {mode: 0755}}
  - {src: lib/systemd/user/*.service, dst: /usr/lib/systemd/user/, file_info: {mode: 0644}}
  - {src: share/doc/rouse/*.md, dst: /usr/share/doc/rouse/, file_info: {mode: 0644}}
  - {src: share/doc/rouse/LICENSE, dst: /usr/share/doc/rouse/copyright, file_info: {mode: 0644}}
  - {src: share/rouse/plugins/journal/plugin.yaml, dst: /usr/share/rouse/plugins/journal/plugin.yaml, file_info: {mode: 0644}}
  - {src: share/rouse/plugins/journal/record, dst: /usr/share/rouse/plugins/journal/record, file_info: {mode: 0755}}
  - {src: share/rouse/plugins/journal/expire, dst: /usr/share/rouse/plugins/journal/expire, file_info: {mode: 0755}}
  - {src: share/man/man1/*.1.gz, dst: /usr/share/man/man1/, file_info: {mode: 0644}}
  - {src: share/bash-completion/completions/rouse, dst: /usr/share/bash-completion/completions/rouse, file_info: {mode: 0644}}
  - {src: share/zsh/site-functions/_rouse, dst: /usr/share/zsh/vendor-completions/_rouse, file_info: {mode: 0644}}
  - {src: share/fish/vendor_completions.d/rouse.fish, dst: /usr/share/fish/vendor_completions.d/rouse.fish, file_info: {mode: 0644}}
scripts:
  postinstall: ../deb/postinst
  preremove: ../deb/prerm
