# Add this to .gitlab-ci.yml. It keeps one merge request for each team up to date.
#
# 1. Build an image without an entrypoint that has git, glab, jq, helm, kustomize and your cloud's credential plugin.
#    Add Sizewright from your copy with `pip install --no-deps -r requirements.lock .`.
# 2. Store a project access token with the role Developer and the scopes api and write_repository as the masked variable
#    GITLAB_TOKEN, because the job's own token cannot open a merge request.
# 3. Store the kubeconfig as the file variable KUBECONFIG, and for AWS the role as AWS_ROLE_ARN. Protect the variables,
#    and limit them to the environment sizewright, so that other jobs do not get them.
# 4. Add a weekly pipeline schedule for the default branch.
sizewright:
  image: registry.example.com/sizewright-ci
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  needs: []
  timeout: 30m
  resource_group: sizewright
  environment: {name: sizewright, action: access}
  id_tokens:
    CLOUD_TOKEN: {aud: sts.amazonaws.com}
  variables:
    GIT_STRATEGY: clone
  script:
    - |
      set -eu
      export GITLAB_HOST="$CI_SERVER_URL"
      remote="$CI_SERVER_PROTOCOL://oauth2:$GITLAB_TOKEN@${CI_PROJECT_URL#*://}.git"
      export AWS_WEB_IDENTITY_TOKEN_FILE="$(mktemp)"
      printf %s "${CLOUD_TOKEN:-}" > "$AWS_WEB_IDENTITY_TOKEN_FILE"

      patches=$(mktemp -d)
      status=0
      sizewright export -A --edit . --pull-charts --only-here --strict --min-change 10%,50m,64Mi \
        --split-by team --patches "$patches" --summary "$patches/.done" || status=$?
      test -s "$patches/.done" # Without a summary, the export did not finish.

      base=$(git rev-parse HEAD)
      number_of() {
        open=$(glab mr list --source-branch "$1" --target-branch "$CI_DEFAULT_BRANCH" --output json) || return
        printf '%s' "$open" | jq 'map(select(.source_project_id == .target_project_id))[0].iid // empty'
      }
      change_of() { git diff "$1^" "$1" | git patch-id --stable | cut -d ' ' -f 1; }
      for patch in "$patches"/*.patch; do
        [ -e "$patch" ] || continue
        team=$(basename "$patch" .patch)
        branch="sizewright/$team" title="Resize the workloads of $team to their usage"
        git checkout --quiet --detach "$base"
        git apply --index "$patch"
        git -c user.name=Sizewright -c user.email=sizewright@example.com commit -m "$title"
        if ! { git fetch --depth=2 origin "$branch" 2>/dev/null &&
          [ "$(change_of FETCH_HEAD)" = "$(change_of HEAD)" ]; }; then
          git push --force "$remote" "HEAD:refs/heads/$branch"
        fi
        number=$(number_of "$branch")
        if [ -n "$number" ]; then
          glab mr update "$number" --description "$(cat "$patches/$team.md")" --yes
        else
          glab mr create --source-branch "$branch" --target-branch "$CI_DEFAULT_BRANCH" --title "$title" \
            --description "$(cat "$patches/$team.md")" --remove-source-branch --yes
        fi
      done

      [ "$status" = 0 ] || exit "$status"
      for branch in $(git ls-remote --heads origin 'refs/heads/sizewright/*' | cut -d / -f 3-); do
        [ ! -e "$patches/${branch#sizewright/}.patch" ] || continue
        number=$(number_of "$branch")
        if [ -n "$number" ]; then
          glab mr close "$number"
          git push "$remote" --delete "$branch"
        fi
      done
