apiVersion: v2
name: cuboidfs
description: Nodes that share a store, and elect their builder
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
