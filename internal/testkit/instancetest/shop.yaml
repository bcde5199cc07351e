# Each item is a folder inside those that it depends on, so a step that comes out of order fails.
# With no dir, the steps only say what they would do.
apiVersion: stile/v1
kind: Package
metadata: {name: shop}
spec:
  version: 1.0.0
  parameters:
  - {name: size, type: integer, default: 2, trigger: resize}
  - {name: key, default: first, trigger: rotate}
  - {name: banner, default: hello}
  - {name: region, immutable: true}
  - {name: locked, type: boolean, default: false}
  - {name: dir, required: false}
  - {name: ttl, default: 60} # first only
  items:
  - {name: db, apply: {template: up, arguments: {parameters: [{name: in, value: "{{instance.name}}"}]}}, delete: db-down}
  - {name: api, apply: in-db, delete: down, dependsOn: [db]}
  - {name: cache, apply: in-db, delete: cache-down, dependsOn: [db]} # first only
  - {name: warmer, apply: {template: up, arguments: {parameters: [{name: in, value: "{{items.cache.outputs.parameters.path}}"}]}}, delete: down, dependsOn: [cache]} # first only
  plans:
    resize: {phases: [{name: grow, steps: [{name: scale, template: scale}]}]}
    rotate: {phases: [{name: keys, steps: [{name: scale, template: scale}]}]}
  templateDefaults:
    script:
      command: [sh, -eu]
      env: [{name: DIR, value: "{{workflow.parameters.dir}}"}]
  templates:
  - name: up
    inputs: {parameters: [{name: in}]}
    outputs: {parameters: [{name: path, valueFrom: {path: path}}]}
    script:
      source: |
        path={{inputs.parameters.in}}/{{item.name}}
        echo "up $path" '{{workflow.parameters.banner}}'
        [ -z "$DIR" ] || [ -d "$DIR/$path" ] || mkdir "$DIR/$path"
        echo "$path" > path
  - name: in-db
    outputs: {parameters: [{name: path, valueFrom: {parameter: "{{steps.up.outputs.parameters.path}}"}}]}
    steps: [[{name: up, template: up, arguments: {parameters: [{name: in, value: "{{items.db.outputs.parameters.path}}"}]}}]]
  - name: down
    inputs: {parameters: [{name: path, default: "{{= items[item.name].outputs.parameters.path }}"}, {name: note, default: "{{instance.version}}"}]}
    script:
      source: |
        echo down {{inputs.parameters.path}} {{inputs.parameters.note}}
        [ -z "$DIR" ] || [ ! -d "$DIR/{{inputs.parameters.path}}" ] || rmdir "$DIR/{{inputs.parameters.path}}"
  - {name: cache-down, steps: [[{name: down, template: down, arguments: {parameters: [{name: note, value: "ttl={{workflow.parameters.ttl}}"}]}}]]} # first only
  - name: db-down
    steps: [[{name: unlocked, template: unlocked}], [{name: down, template: down}]]
  - {name: unlocked, script: {source: "! {{workflow.parameters.locked}}"}}
  - {name: scale, script: {source: "echo scale {{items.api.outputs.parameters.path}} to {{workflow.parameters.size}}"}}
