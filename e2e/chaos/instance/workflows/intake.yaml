description: A standing Pool that deliveries push.

actors:
  piece: { dispatch: { workflow: piece, wait: true } }

pool:
  standing: true
  worker: piece
  cap: 2
  itemInput: { story: "{{ item }}", key: intake }
  source:
    item: { type: string }
    hooks:
      github:
        repository_dispatch.push: { carry: "{{ dyn(payload).client_payload.story }}" }
