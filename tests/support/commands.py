def commands_of(group):
    return {name: group.get_command(None, name) for name in group.list_commands(None)}
