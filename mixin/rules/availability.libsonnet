// Whether a model can be reached. An engine that is down names no model, and one that left discovery
// has no series at all, so these rules remember what was last seen. Each builds on those before it.
function(config, q)
  local terms = {
    up: q.own('target_up'),
    reachable: q.reachable(),
    onDemand: q.own('target_on_demand'),
    place: q.list(q.placeLabels),
    model: q.list(q.placedModelLabels),
    target: q.list(q.targetLabels),
    replica: q.list(q.targetLabels + ['model_name', 'engine_role']),
    deployment: q.list(q.deploymentLabels),
    memory: config.inferenceRememberFor,
  };
  local worked(counter, matchers=[]) =
    '%(counter)s > %(counter)s offset %(idle)s' % { counter: q.unified(counter, matchers), idle: config.inferenceIdleAfter };
  [
    {
      // When a target last showed each of its models. While it shows none, it keeps those that it showed last.
      record: 'replica:inference_last_seen:timestamp',
      expr: |||
        time() * group by (%(replica)s) (%(shown)s)
        or on (%(target)s)
        (
          last_over_time(replica:inference_last_seen:timestamp[%(memory)s])
          == on (%(target)s) group_left ()
          max by (%(target)s) (last_over_time(replica:inference_last_seen:timestamp[%(memory)s]))
          and on (%(target)s)
          %(up)s
        )
        or on (%(target)s)
        time() * group by (%(replica)s) (%(reachable)s == 1)
      ||| % terms { shown: q.modelSeries() },
    },
    {
      // The health of each target that has ever answered, under its model and role. Broken monitoring is no outage.
      record: 'replica:inference_up:bool',
      expr: |||
        0 * replica:inference_last_seen:timestamp
        + on (%(target)s) group_left ()
        max by (%(target)s) (%(reachable)s)
      ||| % terms,
    },
    {
      // Whether a deployment has work. It is absent while no replica answers, so its last value tells how it went.
      // - SGLang's progress has the token of a health check, so there only replies and later tokens are work.
      // - A target that has just lost its series is not idle: where they come from another job, as with sd.yml, its health lags.
      // - Nor is one that is too young to have shown its counters move.
      // - An engine that is started on demand may be ended in the middle of its work, so it always counts as idle.
      record: 'deployment:inference_serving:bool',
      expr: |||
        group by (%(deployment)s) (
        %(busy)s
        unless on (%(target)s)
        %(onDemand)s
        )
        or
        group by (%(deployment)s) (replica:inference_up:bool and on (%(target)s) (%(busySGLang)s) unless on (%(target)s) %(onDemand)s)
        or
        0 * group by (%(deployment)s) (
          replica:inference_up:bool and on (%(target)s) %(up)s == 1 and on (%(target)s) %(up)s offset %(idle)s == 1
          unless on (%(target)s)
          (%(shownLately)s unless on (%(target)s) %(shown)s)
          or
          replica:inference_up:bool and on (%(target)s) %(onDemand)s
        )
      ||| % terms {
        idle: config.inferenceIdleAfter,
        shown: q.modelSeries(),
        shownLately: q.latest(self.shown),
        busySGLang: std.join(' or ', [
          worked(counter, ['runtime="SGLang"'])
          for counter in ['http_responses_total', 'inter_token_latency_seconds_count']
        ]),
        busy: std.rstripChars(q.awake('(%s)' % std.join('\nor ', [
          q.inFlight() + ' > 0',
          worked('progress_total', ['runtime!="SGLang"']),
          worked('request_success_total'),
          worked('request_failures_total'),
          worked('requests_unsuccessful_total'),
          worked('forwarded_requests_total'),
        ])), '\n'),
      },
    },
    {
      // Present for a deployment that was idle when its last replica left.
      record: 'deployment:inference_scaled_to_zero:bool',
      expr: |||
        1 - (last_over_time(deployment:inference_serving:bool[%(memory)s]) == 0)
        unless on (%(deployment)s)
        replica:inference_up:bool
      ||| % terms,
    },
    {
      // Whether any replica of a deployment answers. The parts, in order:
      // 1. The replicas of each model. Targets that name none count as replicas of one unnamed model, which is down
      //    once all those of one runtime are: a healthy llama.cpp router says nothing of a dead Ollama.
      // 2. A deployment that left while it had work is down, unless one of its targets now serves another model.
      // 3. A target that has never answered is probably a new replica of something known. It stands
      //    for its model only if nothing known fits the labels that it was given.
      record: 'deployment:inference_up:bool',
      expr: |||
        min by (%(deployment)s) (max by (%(deployment)s, runtime) (
          replica:inference_up:bool{model_name=""} * on (%(target)s) group_left (runtime) topk by (%(target)s) (1, %(info)s)
        ))
        or
        max by (%(deployment)s) (replica:inference_up:bool)
        or on (%(deployment)s)
        (
          0 * (last_over_time(deployment:inference_serving:bool[%(memory)s]) == 1)
          unless on (%(deployment)s)
          (last_over_time(replica:inference_last_seen:timestamp[%(memory)s]) and on (%(target)s) replica:inference_up:bool)
        )
        or on (%(deployment)s)
        max by (%(deployment)s) (%(withModelAndRole)s)
        or on (%(model)s)
        max by (%(deployment)s) (%(withModel)s)
        or on (%(place)s)
        max by (%(deployment)s) (%(withNeither)s)
      ||| % terms {
        info: q.own('target_info'),
        local neverAnswered(matchers) = '%s unless on (%s) replica:inference_up:bool' % [q.reachable(matchers), terms.target],
        withModelAndRole: neverAnswered(['model_name!=""', 'engine_role!=""']),
        withModel: neverAnswered(['model_name!=""']),
        withNeither: neverAnswered(['model_name=""']),
      },
    },
    {
      // The same, but a replica that is only slow to answer counts, so that each fall is a crash.
      // One that has long been silent does not: a dead node times out too.
      record: 'deployment:inference_alive:bool',
      expr: |||
        group by (%(deployment)s) (
          replica:inference_up:bool
          and on (%(target)s)
          max_over_time(%(up)s[%(window)s]) == 1
          unless on (%(target)s)
          %(broken)s
        )
        or
        deployment:inference_up:bool
      ||| % terms { window: config.inferenceCrashLoopWindow, broken: q.broken },
    },
    {
      // Whether anything had work when an engine last answered, however long ago that was.
      record: 'fleet:inference_serving:bool',
      expr: 'max(deployment:inference_serving:bool) or max(last_over_time(fleet:inference_serving:bool[%(memory)s]))\n' % terms,
    },
  ]
