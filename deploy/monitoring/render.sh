#!/bin/sh
# Wraps rules.yaml for the Prometheus Operator: kustomize cannot read a file into a resource's spec.
set -eu
cd "$(dirname "$0")"
{
    echo "# Written by render.sh from rules.yaml: edit that."
    printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: turnguard\nspec:\n'
    sed -e '/^ *#/d' -e '/^$/d' -e 's/^/  /' rules.yaml
} > prometheus-rule.yaml
