apiVersion: v2
name: sizewright
description: Recommends requests, replicas and autoscalers from Prometheus history
type: application
version: 0.3.0
appVersion: 0.3.0
