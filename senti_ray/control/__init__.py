"""The ways of steering a reply: responders write one, rewriters edit one."""
