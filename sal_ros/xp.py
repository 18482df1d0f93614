import os, json

X = json.loads(os.environ.get("XP", "{}"))


def x(k, d):
    return X.get(k, d)
