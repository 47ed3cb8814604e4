def events(engine):
    return engine.info()["counts"]["events"]
