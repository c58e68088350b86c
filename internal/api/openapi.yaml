openapi: 3.0.3
info:
  title: epochwatch
  version: "1"
  description: |
    What the status page shows, as JSON. Every reply comes from the last poll, and none waits for Kafka.

    - `null` means that a value could not be read. It never means zero.
    - Fields and the values of enums may be added. None will be renamed or removed.
    - Ids are exactly as clients chose them. In prose their control characters are escaped.
    - An empty parameter counts as not given, except the `id` or `name` of one thing. An unknown or repeated one gets a 400.
    - One thing in full has up to 100 each of findings, incidents, events and groups. Their own routes page through the rest.
servers:
  - url: .
paths:
  /clusters:
    get:
      summary: The headline of each cluster, with its totals and sources.
      parameters: [&cluster {$ref: "#/components/parameters/cluster"}]
      responses:
        "200": {description: The clusters, content: {application/json: {schema: {$ref: "#/components/schemas/Clusters"}}}}
        "400": &bad {$ref: "#/components/responses/Bad"}
        "404": &unknown {$ref: "#/components/responses/Unknown"}
  /findings:
    get:
      summary: What is wrong, why, and what to do. The worst comes first.
      description: |
        With no parameter but `cluster` the reply is whole, and a cluster has at most 20 findings of one name: the last stands for the rest.
        With any other, each finding is given in full, a page at a time, cluster by cluster. Those whose alert is about what you name come first.
      parameters:
        - *cluster
        - &alert {name: alert, in: query, description: An alert's name., schema: {type: string}}
        - &group {name: group, in: query, description: A group's exact id., schema: {type: string}}
        - &topic {name: topic, in: query, description: A topic's exact name., schema: {type: string}}
        - &broker {name: broker, in: query, description: A broker's id., schema: &node {type: integer, minimum: 0, maximum: 2147483647}}
        - &page {$ref: "#/components/parameters/page"}
        - &limit {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: The findings, content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}}
        "400": *bad
        "404": *unknown
  /alerts:
    get:
      summary: The built-in evaluator's firing and pending alerts, except the watchdog.
      parameters: [*cluster, *page, *limit]
      responses:
        "200": {description: A page of alerts, content: {application/json: {schema: {$ref: "#/components/schemas/Alerts"}}}}
        "400": *bad
        "404": *unknown
  /incidents:
    get:
      summary: The alerts that have fired. What still fires comes first, and then the newest.
      parameters:
        - {name: id, in: query, description: One incident in full. Only `cluster` may go with it., schema: {type: string}}
        - *cluster
        - *alert
        - {name: wave, in: query, description: "The alerts that fired together, a row for each.", schema: {type: string}}
        - *group
        - *topic
        - *broker
        - *page
        - *limit
      responses:
        "200":
          description: A page of incidents, or one
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Incidents"}, {$ref: "#/components/schemas/IncidentDetail"}]}}}
        "400": *bad
        "404": *unknown
  /events:
    get:
      summary: The timeline, newest first.
      parameters:
        - *cluster
        - *group
        - *topic
        - *broker
        - {name: kind, in: query, description: "Kinds, with commas between.", explode: false, schema: {type: array, items: {$ref: "#/components/schemas/EventKind"}}}
        - {name: since, in: query, description: Leaves out what came earlier., schema: &time {type: string, format: date-time}}
        - *page
        - *limit
      responses:
        "200": {description: A page of events, content: {application/json: {schema: {$ref: "#/components/schemas/Events"}}}}
        "400": *bad
        "404": *unknown
  /groups:
    get:
      summary: The groups, worst first.
      parameters:
        - {name: id, in: query, description: One group in full. Only `cluster` may go with it., schema: {type: string}}
        - *cluster
        - {name: status, in: query, description: "Statuses, with commas between.", explode: false, schema: {type: array, items: {$ref: "#/components/schemas/Status"}}}
        - {name: team, in: query, description: A team of the config file., schema: {type: string}}
        - {name: topic, in: query, description: A topic that the group has committed or is assigned., schema: {type: string}}
        - {name: coordinator, in: query, description: A broker's id., schema: *node}
        - name: q
          in: query
          description: Any part of a group's id, of a topic, or of a present or recent member's id, client id or host, in any case. Or a partition, such as events-0.
          schema: {type: string}
        - *page
        - *limit
      responses:
        "200":
          description: A page of groups, or one
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Groups"}, {$ref: "#/components/schemas/GroupDetail"}]}}}
        "400": *bad
        "404": *unknown
        "503": &unread {$ref: "#/components/responses/Unread"}
  /topics:
    get:
      summary: The topics, worst first.
      parameters:
        - {name: name, in: query, description: One topic in full. Only `cluster` may go with it., schema: {type: string}}
        - *cluster
        - {name: q, in: query, description: "Any part of a name, or a partition.", schema: {type: string}}
        - *page
        - *limit
      responses:
        "200":
          description: A page of topics, or one
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Topics"}, {$ref: "#/components/schemas/TopicDetail"}]}}}
        "400": *bad
        "404": *unknown
        "503": *unread
  /brokers:
    get:
      summary: The brokers, and the controllers whose metrics are read.
      parameters:
        - {name: id, in: query, description: One node in full. Only `cluster` may go with it., schema: *node}
        - *cluster
        - *page
        - *limit
      responses:
        "200":
          description: A page of nodes, or one
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Brokers"}, {$ref: "#/components/schemas/BrokerDetail"}]}}}
        "400": *bad
        "404": *unknown
        "503": *unread

components:
  parameters:
    cluster: {name: cluster, in: query, description: "One of several clusters. One group, topic or broker in full then needs it.", schema: {type: string}}
    page: {name: page, in: query, schema: {type: integer, minimum: 1, maximum: 1048576, default: 1}}
    limit: {name: limit, in: query, description: The rows of a page., schema: {type: integer, minimum: 1, maximum: 500, default: 50}}

  responses:
    Bad: {description: A parameter is wrong, content: &failure {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}}
    Unknown: {description: There is no such thing, content: *failure}
    Unread: {description: "It may exist, but the last poll could not read it", content: *failure}

  schemas:
    Age:
      type: object
      required: [age_seconds, stale]
      properties:
        age_seconds: {type: number, nullable: true, description: "The time since the poll; with several clusters, the longest. Null before the first."}
        stale: {type: boolean, description: "True before the first poll, and after three intervals (or timeouts, if longer) and 30 s without one."}
    Page:
      type: object
      required: [total]
      properties:
        total: {type: integer, description: The rows of all pages.}
        next: {type: string, description: "The query of the next page, with its question mark. Absent on the last."}
    Failure:
      allOf: [&age {$ref: "#/components/schemas/Age"}]
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The cause, and the fix."}

    Severity: {type: string, enum: [critical, warning, info], description: "A page, a ticket, or neither."}
    State: {type: string, enum: [pending, firing, resolved]}
    Affected:
      type: object
      required: [brokers, groups, topics]
      properties:
        brokers: &integers {type: array, items: {type: integer}}
        groups: &texts {type: array, items: {type: string}}
        topics: *texts
    Unseen:
      description: Something that could not be seen or proven.
      type: object
      required: [what, why]
      properties:
        cluster: &name {type: string, description: Absent for a sole cluster without a name.}
        what: &text {type: string}
        why: *text
        fix: *text
    Concern:
      description: The worst alert of a group, topic or broker itself, or else the worst finding that names it. It is absent if none does.
      type: object
      required: [name, severity, state, own]
      properties:
        name: *text
        severity: &severity {$ref: "#/components/schemas/Severity"}
        state: &state {$ref: "#/components/schemas/State"}
        own: {type: boolean, description: False where the alert is about something else.}
    Related:
      type: object
      required: [findings, incidents, events]
      properties:
        findings: &findings {type: array, items: {$ref: "#/components/schemas/Finding"}}
        incidents: &incidents {type: array, items: {$ref: "#/components/schemas/Incident"}}
        events: &events {type: array, items: {$ref: "#/components/schemas/Event"}}
    Chart:
      type: object
      required: [name, unit, from, to, latest, steps]
      properties:
        name: {type: string, enum: [lag, rate_in, rate_out, sessions, session_errors, evictions, heartbeats, heartbeat_errors, epoch_errors, bytes_in, bytes_out, handler_idle]}
        unit: *text
        from: *time
        to: *time
        latest: &maybeNumber {type: number, nullable: true}
        steps:
          type: array
          description: A time without a reading has none.
          items:
            type: object
            required: [from, to, value]
            properties: {from: *time, to: *time, value: &number {type: number}}

    Clusters:
      allOf: [*age]
      type: object
      required: [clusters]
      properties:
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}
    Cluster:
      allOf: [*age]
      type: object
      required: [health, headline, broker_count, brokers_up, controller, topic_count, partition_count, offline, under_replicated, sources, clients]
      properties:
        name: *name
        cluster_id: *text
        health: {type: string, enum: [good, unknown, warning, critical], description: "Good only when the data is current, nothing is wrong and nothing went unseen."}
        headline: *text
        polled_at: *time
        watched_since: *time
        broker_count: &integer {type: integer}
        brokers_up: *integer
        controller:
          type: object
          required: [elected, id, epoch]
          properties:
            mode: {type: string, enum: [kraft, zookeeper]}
            elected: &maybeBoolean {type: boolean, nullable: true}
            id: &maybeInteger {type: integer, nullable: true}
            epoch: *maybeInteger
        topic_count: *maybeInteger
        partition_count: *maybeInteger
        offline: *maybeInteger
        under_replicated: *maybeInteger
        sources:
          type: array
          items:
            description: A collector. It read everything if nothing is unread.
            type: object
            required: [name, duration_seconds, unread]
            properties: {name: *text, duration_seconds: *number, unread: &unseen {type: array, items: {$ref: "#/components/schemas/Unseen"}}}
        clients:
          type: array
          items:
            description: A --consumer.metrics target.
            type: object
            required: [target, up, consumers]
            properties:
              target: *text
              up: &boolean {type: boolean}
              consumers:
                type: array
                items:
                  type: object
                  required: [client_id, heartbeat_age_seconds, poll_age_seconds]
                  properties: {client_id: *text, heartbeat_age_seconds: *maybeNumber, poll_age_seconds: *maybeNumber}

    Findings:
      allOf: [*age, &paged {$ref: "#/components/schemas/Page"}]
      type: object
      required: [findings, not_seen]
      properties: {findings: *findings, not_seen: *unseen}
    Finding:
      type: object
      required: [name, severity, state, value, summary, affected, cause, verdict, evidence, confidence, culprits, action, avoid, confirm]
      properties:
        id: {type: string, description: The same for as long as the fault lasts.}
        name: {type: string, description: The alert's name.}
        severity: *severity
        state: *state
        value: *number
        cluster: *name
        team: *text
        summary: *text
        affected: &affected {$ref: "#/components/schemas/Affected"}
        since: *time
        cause: {type: string, description: "The verdict as a code, such as stuck_client or undetermined."}
        verdict: *text
        evidence: *texts
        confidence: {type: string, enum: [high, medium, low]}
        culprits: &culprits {type: array, items: {$ref: "#/components/schemas/Culprit"}}
        action: *text
        command: {type: string, description: A shell command that changes nothing.}
        changes: {type: array, items: *text, description: "Shell commands that do change something, in order."}
        avoid: *text
        confirm: *text
        runbook: *text
        more:
          type: array
          items:
            description: The rest of a list that the prose cuts short. After 200 items the last counts the others.
            type: object
            required: [after, items]
            properties:
              after: {type: string, description: "How the list ends there, as in: orders-4 and 14 more."}
              items: *texts
        stands_for: {type: integer, description: The findings that were folded into this one.}
    Culprit:
      description: A client that the evidence singles out.
      type: object
      properties: {client_id: *text, host: *text, principal: *text, software: *text, transactional_id: *text}

    Alerts:
      allOf: [*age, *paged]
      type: object
      required: [alerts]
      properties:
        alerts:
          type: array
          items:
            type: object
            required: [name, severity, state, since, description, labels]
            properties:
              name: *text
              severity: *severity
              state: *state
              cluster: *name
              since: *time
              description: *text
              labels: &labels {type: object, additionalProperties: {type: string}}

    Incidents:
      allOf: [*age, *paged]
      type: object
      required: [incidents]
      properties: {incidents: *incidents}
    Incident:
      description: An alert that fired, or many of one rule that fired together.
      type: object
      required: [id, count, wave, name, severity, state, summary, start, fired, worst_value, affected, culprits]
      properties:
        id: {type: string, description: A row of many has that of its first alert.}
        count: *integer
        wave: *text
        name: *text
        severity: *severity
        state: *state
        cluster: *name
        team: *text
        summary: *text
        start: *time
        fired: *time
        end: *time
        interrupted: {type: boolean, description: The end is only when epochwatch stopped watching.}
        worst_value: *number
        unit: {type: string, description: Without one the value says nothing.}
        affected: *affected
        culprits: *culprits
        caused_by: {type: string, description: The id of the incident that explains it.}
        explains: *incidents
    IncidentDetail:
      allOf: [*age, {$ref: "#/components/schemas/Incident"}]
      type: object
      required: [together, labels, worst_at, events, values, step_seconds]
      properties:
        together: {type: integer, description: The alerts of its wave.}
        labels: *labels
        worst_at: *time
        finding_at_worst: {$ref: "#/components/schemas/Finding"}
        finding_at_end: {$ref: "#/components/schemas/Finding"}
        brief: {type: boolean, description: "One of so many that it has no events or values, and only its first finding."}
        events: *events
        events_omitted: *integer
        values:
          type: array
          description: The worst value of each step in which the fault showed.
          items:
            type: object
            required: [time, value]
            properties: {time: *time, value: *number}
        step_seconds: *number

    Events:
      allOf: [*age, *paged]
      type: object
      required: [events]
      properties: {events: *events}
    EventKind:
      type: string
      enum: [leader_election, controller_change, controller_lost, broker_stale, broker_caught_up, broker_down, broker_back, broker_restart, truncation,
        suspected_truncation, unclean_election, topic_recreated, rebalance, rebalance_cause, departure, join, rewind, partitions_added, reassignment,
        topic_setting, broker_setting, group_setting]
    Event:
      type: object
      required: [time, kind, affected, evidence]
      properties:
        time: *time
        kind: {$ref: "#/components/schemas/EventKind"}
        cluster: *name
        affected: *affected
        evidence: *text
        partitions: *integers
        reason: {type: string, enum: [session_timeout, poll_timeout, rebalance_timeout, left, unknown], description: Why a member went.}
        member: &member {$ref: "#/components/schemas/Member"}

    Groups:
      allOf: [*age, *paged]
      type: object
      required: [groups, complete]
      properties:
        groups: {type: array, items: &aGroup {$ref: "#/components/schemas/Group"}}
        complete: &complete {type: boolean, description: "False when some may be missing, as they could not be read."}
    Status:
      type: string
      enum: [stalled, falling_behind, rewound, unknown, stopped, ok]
      description: The group's progress. One that advances far behind is ok, and has a worst_finding.
    Group:
      type: object
      required: [id, status, state, type, coordinator, member_count, has_commits, lag, lag_seconds, rebalances, rebalances_exact, departures]
      properties:
        id: *text
        cluster: *name
        team: *text
        status: {$ref: "#/components/schemas/Status"}
        status_since: {type: string, format: date-time, description: Absent while the status is unknown.}
        status_may_be_older: {type: boolean, description: No other status was seen just before.}
        worst_finding: &concern {$ref: "#/components/schemas/Concern"}
        state: {type: string, description: "As Kafka spells it, such as Stable."}
        type: {type: string, description: "classic, consumer, share or streams."}
        coordinator: *integer
        member_count: {type: integer, nullable: true, description: Null where Kafka hides the members for lack of an ACL.}
        has_commits: *maybeBoolean
        lag: {type: integer, nullable: true, description: In offsets. It is below 0 where commits lie past the end.}
        lag_seconds: {type: number, nullable: true, description: The age of the oldest unread record.}
        offsets_beyond_end: *integer
        rebalances: *integer
        rebalances_exact: {type: boolean, description: False for a lower bound.}
        departures:
          description: The members that went. While some are unexplained, the count of a reason is a lower bound, and null in place of 0.
          type: object
          required: [total, unexplained, session_timeout, poll_timeout, rebalance_timeout, left]
          properties: {total: *integer, unexplained: *integer, session_timeout: *maybeInteger, poll_timeout: *maybeInteger, rebalance_timeout: *maybeInteger, left: *maybeInteger}
    GroupDetail:
      allOf: [*age, *aGroup, &related {$ref: "#/components/schemas/Related"}]
      type: object
      required: [epoch, assignment_epoch, session_timeout_seconds, members, partitions, charts]
      properties:
        assignor: *text
        epoch: {type: integer, nullable: true, description: "The group epoch, or a classic group's generation."}
        assignment_epoch: *maybeInteger
        session_timeout_seconds: *maybeNumber
        rhythm: *text
        members: {type: array, items: *member}
        charts: &charts {type: array, items: {$ref: "#/components/schemas/Chart"}}
        partitions:
          type: array
          description: Those that it has committed or is assigned, worst first.
          items:
            type: object
            required: [topic, partition, progress, lag, commit, commit_epoch, end, leader, leader_epoch]
            properties:
              topic: *text
              partition: *integer
              progress:
                type: string
                enum: [caught_up, moving, waiting, abandoned, not_yet_seen_moving, no_commit_seen, unknown, past_the_end, open_transaction, stalled, stalled_without_commit, no_leader]
              standing_seconds: {type: number, description: How long the commit has stood behind records.}
              lag: *maybeInteger
              commit: *maybeInteger
              commit_epoch: *maybeInteger
              end: *maybeInteger
              leader: *maybeInteger
              leader_epoch: *maybeInteger
              read_by: *member
    Member:
      type: object
      required: [id, client_id, host, epoch]
      properties:
        id: *text
        instance_id: *text
        client_id: *text
        host: *text
        epoch: *maybeInteger
        reconciling: {type: boolean, description: It has not reached its target assignment.}
        assigned:
          type: array
          description: Only among a group's members.
          items:
            type: object
            required: [topic, partitions]
            properties: {topic: *text, partitions: *integers}

    Topics:
      allOf: [*age, *paged]
      type: object
      required: [topics, complete]
      properties:
        topics: {type: array, items: &aTopic {$ref: "#/components/schemas/Topic"}}
        complete: *complete
    Topic:
      type: object
      required: [name, partition_count, offline, under_replicated, under_min_isr, reassigning, size_bytes]
      properties:
        name: *text
        cluster: *name
        worst_finding: *concern
        partition_count: *integer
        offline: *maybeInteger
        under_replicated: *maybeInteger
        under_min_isr: *maybeInteger
        reassigning: *maybeInteger
        size_bytes: {type: integer, nullable: true, description: Of all its replicas. Sizes are read every 20 polls.}
    TopicDetail:
      allOf: [*age, *aTopic, *related]
      type: object
      required: [min_isr, partitions, readers]
      properties:
        topic_id: *text
        min_isr: *maybeInteger
        partitions:
          type: array
          description: Worst first.
          items:
            type: object
            required: [partition, state, leader, leader_epoch, replicas, start, end, size_bytes]
            properties:
              partition: *integer
              state: {type: string, enum: [in_sync, reassigning, unknown, under_replicated, under_min_isr, offline]}
              leader: *maybeInteger
              leader_epoch: *maybeInteger
              replicas:
                type: array
                description: The preferred leader first.
                items:
                  type: object
                  required: [broker, in_sync]
                  properties: {broker: *integer, in_sync: *maybeBoolean, adding: {type: boolean, description: A reassignment adds it.}}
              start: *maybeInteger
              end: *maybeInteger
              size_bytes: {type: integer, nullable: true, description: Of its largest replica.}
        readers:
          type: array
          items:
            allOf: [*aGroup]
            type: object
            required: [topic_lag, topic_lag_seconds]
            properties: {topic_lag: *maybeInteger, topic_lag_seconds: *maybeNumber}

    Brokers:
      allOf: [*age, *paged]
      type: object
      required: [brokers]
      properties:
        brokers: {type: array, items: &aBroker {$ref: "#/components/schemas/Broker"}}
    Broker:
      type: object
      required: [id, state, stale_partitions, metrics_up, uptime_seconds, sessions, session_slots]
      properties:
        id: *integer
        cluster: *name
        address: *text
        state: {type: string, enum: [up, down, stale, not_in_metadata, unknown]}
        problem: {type: string, description: Why it is down.}
        worst_finding: *concern
        controller: {type: boolean, description: It is the active controller.}
        controller_only: *boolean
        stale_partitions: *maybeInteger
        metrics_up: {type: boolean, nullable: true, description: Null for a node without a metrics endpoint.}
        uptime_seconds: *maybeNumber
        sessions: {type: number, nullable: true, description: The fetch sessions in its cache.}
        session_slots: *maybeInteger
        probes:
          type: object
          required: [granted, refused, throttled]
          properties: {granted: *integer, refused: *integer, throttled: *integer}
    BrokerDetail:
      allOf: [*age, *aBroker, *related]
      type: object
      required: [leads, session_demand, cached_partitions, errors, requests, log_dirs, charts, groups]
      properties:
        version: *text
        leads: {type: integer, nullable: true, description: The partitions of watched topics that it leads.}
        session_demand: *maybeInteger
        cached_partitions: *maybeNumber
        errors:
          type: array
          nullable: true
          description: Counted since it started.
          items:
            type: object
            required: [request, error, count]
            properties: {request: *text, error: *text, count: *integer}
        requests:
          type: array
          items:
            type: object
            required: [request, p99_seconds]
            properties: {request: *text, p99_seconds: *maybeNumber}
        log_dirs:
          type: array
          description: Empty if they were not read.
          items:
            type: object
            required: [path, online, free_bytes, total_bytes, filling, topics]
            properties:
              path: *text
              online: *boolean
              free_bytes: *maybeInteger
              total_bytes: *maybeInteger
              filling: *maybeBoolean
              full_at: *time
              topics:
                type: array
                description: Those that grow fastest there, and then the largest.
                items:
                  type: object
                  required: [topic, size_bytes]
                  properties: {topic: *text, size_bytes: *integer}
        canary:
          type: object
          required: [passed]
          properties: {passed: *maybeBoolean, problem: *text}
        charts: *charts
        groups: {type: array, items: *aGroup, description: Those that it coordinates.}
