apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {name: leftovers}
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: litter, template: litter}
        - - {name: look, template: look, arguments: {parameters: [{name: left, value: "{{steps.litter.outputs.result}}"}]}}
    - name: litter
      script:
        image: python:3.13
        command: [python3]
        source: |
          import os, subprocess
          file = os.path.expanduser("~/left")
          open(file, "w").close()
          child = subprocess.Popen(["/bin/sleep", "200"], env={}, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
          print(file, "/proc/%d" % child.pid)
    - name: look
      inputs: {parameters: [{name: left}]}
      outputs: {parameters: [{name: found, valueFrom: {path: found}, globalName: answer}]}
      script:
        image: python:3.13
        command: [sh]
        source: |
          echo found: $(ls -d {{inputs.parameters.left}}) $(env | grep -E '^(STILE_STACK|AWS_LAMBDA_)') >found
