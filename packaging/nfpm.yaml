# Read by packaging/build, which sets VERSION, ARCH and STAGE.
name: doorstep
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: net
priority: optional
maintainer: The Doorstep authors
license: MIT
description: |
  self-hosted webhook delivery server
  Stores events in Postgres and delivers them, signed, to customers' endpoints.
depends: [ca-certificates]
suggests: [postgresql, redis-server]
contents:
  - {src: "${STAGE}/doorstep", dst: /usr/bin/doorstep, expand: true}
  - {src: "${STAGE}/completions/doorstep.bash", dst: /usr/share/bash-completion/completions/doorstep, expand: true}
  - {src: "${STAGE}/completions/doorstep.zsh", dst: /usr/share/zsh/vendor-completions/_doorstep, expand: true}
  - {src: "${STAGE}/completions/doorstep.fish", dst: /usr/share/fish/vendor_completions.d/doorstep.fish, expand: true}
  - {src: packaging/doorstep.service, dst: /usr/lib/systemd/system/doorstep.service}
  - {src: packaging/doorstep.env, dst: /etc/doorstep/doorstep.env, type: config|noreplace, file_info: {mode: 0600}}
  - {src: LICENSE, dst: /usr/share/doc/doorstep/copyright}
  - {src: "${STAGE}/debian", dst: /usr/share/doc/doorstep, type: tree, expand: true}
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
