apiVersion: v2
name: cuboidfs
description: Nodes that share a store, and elect their builder
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
