#!/bin/sh
# Writes an overlay's settings and credentials, which git ignores.
#   k8s/configure.sh seaweedfs IMAGE
#   k8s/configure.sh s3-secret IMAGE s3://BUCKET/PREFIX
#   k8s/configure.sh s3-workload-identity IMAGE s3://BUCKET/PREFIX WORKFLOW_ROLE_ARN [APP_ROLE_ARN]
# The s3 overlays take AWS_REGION, AWS_ENDPOINT_URL and the access key from the environment.
set -eu
umask 077
usage() { sed -n '3,6s/^# *//p' "$0" >&2; exit 2; }
random() { od -An -N"$1" -tx1 /dev/urandom | tr -d ' \n'; }
[ -n "${2:-}" ] || usage
overlay=$(dirname "$0")/overlays/$1

case $1 in
seaweedfs)
  settings="OVERTUNE_STORE=s3://overtune/results
AWS_ENDPOINT_URL=http://seaweedfs.overtune.svc:8333
SEAWEEDFS_IMAGE=${SEAWEEDFS_IMAGE:-ghcr.io/chrislusf/seaweedfs:4.18}"
  # A running server has the old password, so a second call keeps it.
  [ -f "$overlay/secret.env" ] ||
    printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$(random 8)" "$(random 20)" > "$overlay/secret.env" ;;
s3-secret)
  [ $# -eq 3 ] || usage
  settings="OVERTUNE_STORE=$3
AWS_REGION=${AWS_REGION:?is not set}
${AWS_ENDPOINT_URL:+AWS_ENDPOINT_URL=$AWS_ENDPOINT_URL}"
  : "${AWS_ACCESS_KEY_ID:?is not set}" "${AWS_SECRET_ACCESS_KEY:?is not set}"
  if [ -n "${AWS_SESSION_TOKEN:-}" ]; then
    echo 'AWS_SESSION_TOKEN is set, so this key would expire during a study. Use a lasting key, or a role.' >&2; exit 2
  fi
  printf 'AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n' "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" \
    > "$overlay/secret.env" ;;
s3-workload-identity)
  [ $# -ge 4 ] || usage
  settings="OVERTUNE_STORE=$3
AWS_REGION=${AWS_REGION:?is not set}
WORKFLOW_ROLE_ARN=$4
APP_ROLE_ARN=${5:-$4}" ;;
minio) echo 'SeaweedFS has taken the place of MinIO. CHANGELOG.md says how to keep your results.' >&2; exit 2 ;;
*) usage ;;
esac

# A tag can be pushed again, so nodes ask the registry each time. A digest cannot, and a local image has no registry.
case $2 in
*@sha256:* | localhost/*) pull=IfNotPresent ;;
*/*) pull=Always ;;
*) pull=IfNotPresent ;;
esac

printf 'OVERTUNE_IMAGE=%s\nIMAGE_PULL_POLICY=%s\nCONFIGURATION_ID=id-%s\n%s\n' \
  "$2" "${IMAGE_PULL_POLICY:-$pull}" "$(random 4)" "$settings" > "$overlay/settings.env"
echo "Next: kubectl apply -k $overlay"
