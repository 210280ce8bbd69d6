# Every env copy in the trainer's own process.
name: sync
