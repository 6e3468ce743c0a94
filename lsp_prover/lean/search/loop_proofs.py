def routes(search, goal, view, scope):
    return []
