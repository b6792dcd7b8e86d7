"""Parts of games that several tests play."""

# Newcomers get `risky`, and so can draw on a budget from their first decision.
TRUSTING = {
    "kind": "adaptive",
    "newcomers": [{"weight": 1, "counts": {"accept": 30, "cheat": 1, "skip": 1}}],
}
FEATURES = {"score": "number", "country": "category", "card": "id"}
# The odds of `cheat` are e^3 times as high at a score of 500 as at 700, and twice as high in YY as elsewhere.
WITH_CONTEXT = {
    "kind": "adaptive",
    "newcomers": [{"weight": 1, "counts": {"accept": 30, "cheat": 1, "skip": 1}}],
    "context": {
        "inputs": [{"name": "score"}, {"name": "country", "categories": ["XX", "YY"]}, {"name": "user.open"}],
        "corrections": {
            "cheat": {
                "curves": [
                    {"input": 0, "knots": [500, 700], "effects": [3, 0]},
                    {"input": 1, "knots": [0, 1], "effects": [0, 0.6931471805599453]},
                    {"input": 2, "knots": [0, 10], "effects": [0, 1]},
                ]
            }
        },
    },
}
