apiVersion: v2
name: leasehold
description: An end-to-end-encrypted Markdown workspace that lends documents to AI agents
type: application
version: 0.1.0
appVersion: 0.1.0
# keyvault reads its replica number from the pod-index label.
kubeVersion: ">=1.28.0-0"
