"""The report, for a person."""

from typing import Any

_ADVICE = {
    "helped": "Tuning helped the detector. Set model_dir to the new folder, and teach styles anew.",
    "did not help": "Tuning did not help the detector by more than chance. Keep the stock model.",
    "made it worse": "Tuning made the detector worse. Keep the stock model.",
}
_UNMEASURED = (
    "Without masks the detector was not measured, and a better classifier does not mean a better "
    "detector. Keep the stock model until `edged evaluate --model` shows a gain."
)


def as_text(report: dict[str, Any]) -> str:
    classifier, detector = report["classifier"], report["detector"]
    lines = [
        f"Model {report['model']}: {report['steps']} steps on {report['training_images']} images, "
        f"with {len(report['held_out'])} more held out.",
        "",
        f"{'Tile classifier':<24}{'frozen':>10}{'tuned':>10}",
        _row("balanced accuracy", "{balanced_accuracy:.3f}", classifier),
        _row("AUROC", "{auroc:.3f}", classifier),
        _change(classifier),
        "",
    ]
    if detector:
        lines += [
            f"{'Detector':<24}{'stock':>10}{'tuned':>10}",
            _row("found", "{found}/{defective}", detector),
            _row("flagged", "{flagged}/{clean}", detector),
            _row("image AUROC", "{image_auroc:.3f}", detector),
            _row("pixel F", "{pixel_f:.3f}", detector),
            _change(detector),
            "",
        ]
    return "\n".join([*lines, _ADVICE[detector["verdict"]] if detector else _UNMEASURED])


def _row(title: str, figure: str, result: dict[str, Any]) -> str:
    before, after = (figure.format(**result[when]) for when in ("before", "after"))
    return f"  {title:<22}{before:>10}{after:>10}"


def _change(result: dict[str, Any]) -> str:
    how = "within" if result["verdict"] == "did not help" else "more than"
    better, worse = result["images_better"], result["images_worse"]
    return f"  Better on {better} images and worse on {worse}, which is {how} chance."
