#!/bin/sh
# Writes an overlay's settings and credentials, which git ignores.
#   k8s/configure.sh minio IMAGE
#   k8s/configure.sh s3-secret IMAGE s3://BUCKET/PREFIX
#   k8s/configure.sh s3-workload-identity IMAGE s3://BUCKET/PREFIX WORKFLOW_ROLE_ARN [APP_ROLE_ARN]
# The s3 overlays take AWS_REGION, AWS_ENDPOINT_URL and the access key from the environment.
set -eu
umask 077
usage() { sed -n '3,6s/^# *//p' "$0" >&2; exit 2; }
random() { od -An -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }
[ $# -ge 2 ] || usage
overlay=$(dirname "$0")/overlays/$1

case $1 in
minio)
  settings="OVERTUNE_STORE=s3://overtune/results
AWS_ENDPOINT_URL=http://minio.overtune.svc:9000
MINIO_IMAGE=${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-09-07T16-13-09Z}"
  # A running server has the old password, so a second call keeps it.
  [ -f "$overlay/secret.env" ] ||
    printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$(random 8)" "$(random 20)" > "$overlay/secret.env" ;;
s3-secret)
  [ $# -eq 3 ] || usage
  settings="OVERTUNE_STORE=$3
AWS_REGION=${AWS_REGION:?is not set}
${AWS_ENDPOINT_URL:+AWS_ENDPOINT_URL=$AWS_ENDPOINT_URL}"
  : "${AWS_ACCESS_KEY_ID:?is not set}" "${AWS_SECRET_ACCESS_KEY:?is not set}"
  printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" \
    > "$overlay/secret.env" ;;
s3-workload-identity)
  [ $# -ge 4 ] || usage
  settings="OVERTUNE_STORE=$3
AWS_REGION=${AWS_REGION:?is not set}
WORKFLOW_ROLE_ARN=$4
APP_ROLE_ARN=${5:-$4}" ;;
*) usage ;;
esac

printf 'OVERTUNE_IMAGE=%s\n%s\n' "$2" "$settings" > "$overlay/settings.env"
echo "Next: kubectl apply -k $overlay"
