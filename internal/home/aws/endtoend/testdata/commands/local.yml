- hosts: localhost
  gather_facts: false
  tasks:
    - {name: Say, command: "echo {{ greeting }} {{ whom }}"}
