"""Model files of the large networks, made without training."""

import torch

from pdedge.studies.image_variants import NETWORKS
from pdedge.studies.variant_fitter import save_and_time
from pdedge.training.architecture import FitChoices
from pdedge.training.fitting import Examples
from pdedge.training.learning import Fitted
from pdedge.training.micro_cnn.architecture import MicroCNNTraining
from pdedge.training.novelty import Guarded
from pdedge_device.manifest import Manifest

LARGE = ["shufflenet-v2", "mobilenet-v2", "resnet-18"]
LEVELS = torch.randint(256, (8, 1, 28, 28), generator=torch.Generator().manual_seed(0)).float()


def save_untrained(name, path):
    torch.manual_seed(0)
    network = NETWORKS[name](3)
    torch.optim.swa_utils.update_bn([LEVELS], network)  # without statistics, nothing of the input reaches the logits
    few = Examples(LEVELS[:2], torch.arange(2))
    architecture, manifest = MicroCNNTraining((), FitChoices(name)), Manifest(name, ("a", "b", "c"), "simulated")
    guarded = Guarded(network.eval(), architecture.input_checks, knows_outliers=False)
    save_and_time(Fitted(architecture, guarded, manifest, few, few, architecture.loss(few), None), path)
    return network
