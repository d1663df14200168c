import pytest
import timm
import torch
import yaml
from safetensors.torch import save_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import Encoder, complete_spec
from surgwf_ros.networks.specs import IMAGENET, EncoderSpec
from surgwf_ros.training.presets import load_preset

NOT_IMAGENET = EncoderSpec(name="tf_efficientnet_lite0.in1k")


@pytest.mark.parametrize("preset", ["default", "pmnet-paper", "rlls-paper"])
def test_imagenet_normalisation_is_not_stored(preset):
    spec = complete_spec(load_preset(preset).encoder)
    assert "normalisation" not in spec.model_dump_json()
    assert IMAGENET == (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)


def test_another_normalisation_is_stored_and_used():
    stored = complete_spec(NOT_IMAGENET).model_dump(mode="json")
    encoder = Encoder(EncoderSpec(**stored), pretrained=False)
    assert encoder.mean.flatten().tolist() == encoder.std.flatten().tolist() == [127.5] * 3


def test_a_spec_with_no_normalisation_means_imagenet_whatever_its_encoder():
    encoder = Encoder(NOT_IMAGENET, pretrained=False)
    assert (encoder.mean.flatten() / 255).tolist() == pytest.approx(IMAGENET.mean)


@pytest.mark.parametrize(("pooling", "reduce"), [("mean", torch.mean), ("max", torch.amax)])
def test_pooling_reduces_the_last_feature_map(pooling, reduce):
    encoder = Encoder(EncoderSpec(name="resnet10t", pooling=pooling), pretrained=False)
    pictures = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8)
    last = encoder.backbone.forward_features((pictures.permute(0, 3, 1, 2) - encoder.mean) / encoder.std)
    assert torch.equal(encoder(pictures)[0], reduce(last, (2, 3)))


@pytest.mark.parametrize("pooling", ["mean", "head"])
@pytest.mark.parametrize(("name", "width"), [("test_vit", 64), ("swin_tiny_patch4_window7_224", 768)])
def test_a_transformer_gives_one_feature_a_channel_at_any_size(name, width, pooling):
    spec = complete_spec(EncoderSpec(name=name, height=64, width=96, pooling=pooling))
    encoder = Encoder(EncoderSpec(**spec.model_dump()), pretrained=False)
    features, cells = encoder(torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8))
    assert (features.shape, cells.shape[:3]) == ((2, width), (2, 8, 8))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("resnet18.a1_in1", "the nearest is 'resnet18.a1_in1k'"), ("levit_128s", "--set encoder.height=224")],
)
def test_an_encoder_that_cannot_run_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        complete_spec(EncoderSpec(name=name, height=100, width=70))


@pytest.mark.parametrize("suffix", [".safetensors", ".pth"])
def test_a_weights_file_is_loaded_whatever_its_classifier_and_size(tmp_path, suffix):
    tensors = timm.create_model("test_vit", num_classes=7).state_dict()
    path = tmp_path / f"lab{suffix}"
    if suffix == ".pth":
        torch.save({"model": {f"module.{key}": value for key, value in tensors.items()}}, path)
    else:
        save_file(tensors, path)
    spec = complete_spec(EncoderSpec(name="test_vit", height=64, width=64, weights=str(path)))
    loaded = Encoder(spec, pretrained=True).backbone.state_dict()
    assert all(torch.equal(value, tensors[key]) for key, value in loaded.items() if key != "pos_embed")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"depth": 3}, "it lacks"),
        ({"depth": 9}, "more tensors"),
        ({"embed_dim": 32}, "other names or shapes"),
        (None, "neither safetensors nor"),
    ],
)
def test_the_weights_of_another_network_are_refused(tmp_path, changes, cause):
    path = tmp_path / "lab.pth"
    path.write_text("not a checkpoint")
    if changes:
        torch.save(timm.create_model("test_vit", **changes).state_dict(), path)
    with pytest.raises(InputError, match=cause):
        Encoder(EncoderSpec(name="test_vit", weights=str(path)), pretrained=True)


def test_a_further_encoder_adds_its_features_with_its_own_preprocessing():
    vit = EncoderSpec(name="test_vit", height=64, width=64, pooling="head")
    both = Encoder(complete_spec(EncoderSpec(name="test_resnet", also=(vit,))), pretrained=False)
    alone = Encoder(complete_spec(vit), pretrained=False)
    alone.load_state_dict(both.others[0].state_dict())
    small = torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    features, _ = both(small.repeat_interleave(4, 1).repeat_interleave(4, 2))
    assert features.shape[1] == both.backbone.num_features + 64
    assert torch.allclose(features[:, -64:], alone(small)[0], atol=1e-5)


def test_a_presets_weights_file_lies_beside_it(tmp_path):
    values = load_preset("default").model_dump(mode="json", by_alias=True)
    values["encoder"]["weights"] = "lab.pth"
    (tmp_path / "ours.yaml").write_text(yaml.safe_dump(values))
    assert load_preset(str(tmp_path / "ours.yaml")).encoder.weights == str(tmp_path / "lab.pth")
