Auto = None
