# Copy this to .github/workflows/sizewright.yaml. It keeps one pull request for each team up to date.
#
# 1. Point the second checkout at a commit in your copy of Sizewright, and store a read-only deploy key for it as the
#    secret SIZEWRIGHT_DEPLOY_KEY.
# 2. Store the kubeconfig as the secret SIZEWRIGHT_KUBECONFIG. The AWS step signs in for `aws eks get-token`, so put
#    your cloud's in its place, or remove it if the kubeconfig holds a token.
# 3. In the repository's settings, allow GitHub Actions to create pull requests. Install helmfile too if you use it.
#
# Your checks do not start on a pull request that github.token opens or updates. If you require checks, give a GitHub
# App's token to both the first checkout and GH_TOKEN.
name: Sizewright
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions: {}
jobs:
  propose:
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04 # has aws, gh, helm and kustomize
    timeout-minutes: 30
    concurrency: sizewright
    permissions:
      contents: write
      pull-requests: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: platform/sizewright
          ref: COMMIT
          ssh-key: ${{ secrets.SIZEWRIGHT_DEPLOY_KEY }}
          persist-credentials: false
          path: .sizewright-source
      - name: Install Sizewright
        run: |
          python3 -m venv "$RUNNER_TEMP/tool"
          "$RUNNER_TEMP/tool/bin/pip" install --no-deps -r .sizewright-source/requirements.lock ./.sizewright-source
          rm -rf .sizewright-source
          echo "$RUNNER_TEMP/tool/bin" >> "$GITHUB_PATH"
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.SIZEWRIGHT_ROLE }}
          aws-region: ${{ vars.SIZEWRIGHT_REGION }}
      - name: Export and propose
        env:
          GH_TOKEN: ${{ github.token }}
          KUBECONFIG_TEXT: ${{ secrets.SIZEWRIGHT_KUBECONFIG }}
        run: |
          set -eu
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printf '%s\n' "$KUBECONFIG_TEXT" > "$KUBECONFIG")

          patches=$(mktemp -d)
          status=0
          sizewright export -A --edit . --pull-charts --only-here --strict --min-change 10%,50m,64Mi \
            --split-by team --patches "$patches" --summary "$patches/.done" || status=$?
          test -s "$patches/.done" # Without a summary, the export did not finish.

          base=$(git rev-parse HEAD)
          number_of() {
            gh pr list --head "$1" --base "$GITHUB_REF_NAME" --json number,isCrossRepository \
              --jq 'map(select(.isCrossRepository | not))[0].number // empty'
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
              git push --force origin "HEAD:refs/heads/$branch"
            fi
            number=$(number_of "$branch")
            if [ -n "$number" ]; then
              gh pr edit "$number" --body-file "$patches/$team.md"
            else
              gh pr create --head "$branch" --base "$GITHUB_REF_NAME" --title "$title" --body-file "$patches/$team.md"
            fi
          done

          [ "$status" = 0 ] || exit "$status"
          for branch in $(git ls-remote --heads origin 'refs/heads/sizewright/*' | cut -d / -f 3-); do
            [ ! -e "$patches/${branch#sizewright/}.patch" ] || continue
            number=$(number_of "$branch")
            if [ -n "$number" ]; then
              gh pr close "$number" --delete-branch
            fi
          done
