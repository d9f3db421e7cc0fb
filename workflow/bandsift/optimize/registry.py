"""The optimisers by name. The Snakefile reads this table, so nothing heavy is imported here."""

from pkgutil import resolve_name

from bandsift.errors import InputError, offer_choices

OPTIMIZERS: dict[str, str] = {
    "jaya": "bandsift.optimize.jaya:Jaya",
    "ejaya": "bandsift.optimize.ejaya:EJaya",
    "ejaya-nobl": "bandsift.optimize.ejaya:EJayaWithoutOpposition",
    "ejaya-nqri": "bandsift.optimize.ejaya:EJayaWithoutRestart",
    "ga": "bandsift.optimize.ga:GA",
    "pso": "bandsift.optimize.pso:PSO",
    "gwo": "bandsift.optimize.gwo:GWO",
    "mgwo": "bandsift.optimize.mgwo:MGWO",
    "bpso": "bandsift.optimize.bpso:BinaryPSO",
    "bgwo": "bandsift.optimize.bgwo:BinaryGWO",
    "zebra": "bandsift.optimize.zebra:Zebra",
    "walrus": "bandsift.optimize.walrus:Walrus",
    "aquila": "bandsift.optimize.aquila:Aquila",
    "whale": "bandsift.optimize.whale:Whale",
    "antlion": "bandsift.optimize.antlion:AntLion",
    "random": "bandsift.optimize.random_search:RandomSearch",
}


def load_optimizer(name: str) -> type:
    """The class that `name` stands for."""
    if name not in OPTIMIZERS:
        raise InputError(f"There is no optimizer {name!r}. {offer_choices(name, OPTIMIZERS)}")
    return resolve_name(OPTIMIZERS[name])
