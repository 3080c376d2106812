# A patch for Argo CD's own ConfigMap, which holds the health checks of custom kinds.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.analysis.crane.io_Analytics: &run |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for a run of this spec"}
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready or {}
    if conditions.Suspended and conditions.Suspended.status == "True" then
      return {status = "Suspended", message = conditions.Suspended.message}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    elseif conditions.Stalled and conditions.Stalled.status == "True" then
      return {status = "Degraded", message = conditions.Stalled.message}
    end
    -- A failed run is retried, and may succeed without an edit.
    return {status = "Progressing", message = ready.message or "Waiting for a run"}
  resource.customizations.health.analysis.crane.io_RecommendationRule: *run
  resource.customizations.health.analysis.crane.io_Recommendation: |
    -- No advice is an answer, not a fault. Only advice that could not be renewed is one.
    local health = {status = "Progressing", message = "Waiting for a run"}
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      if condition.type == "Stale" and condition.status == "True" then
        return {status = "Degraded", message = condition.message}
      elseif condition.type == "Ready" then
        health = {status = "Healthy", message = condition.message}
      end
    end
    return health
