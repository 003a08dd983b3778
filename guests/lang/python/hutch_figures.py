"""A Matplotlib backend that leaves figures in the call's scratch folder, as 1.png, 2.png..."""

import os
import sys

this_module = sys.modules[__name__]


class Call:
    folder = ""
    figures = 0


class BackendChooser:
    """An import hook that finds nothing. A variable would reach child processes too."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "matplotlib.pyplot" and "MPLBACKEND" not in os.environ:
            sys.modules[__name__] = this_module
            settings = sys.modules["matplotlib"].rcParams
            if not isinstance(dict.get(settings, "backend"), str):
                settings["backend"] = f"module://{__name__}"
                agg = __import__("matplotlib.backends.backend_agg", fromlist=["*"])
                vars(this_module)["FigureCanvas"] = agg.FigureCanvasAgg


def install() -> None:
    sys.meta_path.insert(0, BackendChooser)


def begin_call(folder: str) -> None:
    Call.folder, Call.figures = folder, 0


def save_all() -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if not pyplot:
        return
    for number in pyplot.get_fignums():
        figure = pyplot.figure(number)
        Call.figures += 1
        figure.savefig(f"{Call.folder}/{Call.figures}.png", format="png", bbox_inches="tight")
        pyplot.close(figure)


def end_call() -> None:
    """What a failed call began to draw must not show through the next one's figure."""
    close = getattr(sys.modules.get("matplotlib.pyplot"), "close", None)
    if close:
        close("all")


def show(*_: object, **__: object) -> None:
    """Matplotlib calls this for `pyplot.show`."""
    save_all()
