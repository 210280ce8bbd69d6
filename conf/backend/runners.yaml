# Each worker acts with its own copy of the policy and queues whole rollouts.
name: runners
