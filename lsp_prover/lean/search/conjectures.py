def subjects(session, view):
    return []
