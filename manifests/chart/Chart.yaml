apiVersion: v2
name: sizewright
description: Recommends requests, replicas and autoscalers from Prometheus history
type: application
version: 0.2.0
appVersion: 0.2.0
