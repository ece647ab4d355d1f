apiVersion: v2
name: doorstep
description: A self-hosted webhook delivery server, on your own Postgres and Redis
type: application
version: 0.1.0
# The first with the sleep action on by default. The image has no shell to sleep in.
kubeVersion: ">=1.30.0-0"
