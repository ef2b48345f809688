import pytest

from sklearn_fnirs.io._tables.identity import find_names, has_personal_title

CODES = [f"C{number:02}" for number in range(20)]


@pytest.mark.parametrize(
    "name",
    [
        *("Ann Meier", "Meier_Ann", "Meier, Ann", "Ann Meier 01", "01_Meier_Ann", "AnnMeier03"),
        *("MEIER_ANN", "ann.meier", "meier_ann_07", "a.meier@example.org", "p7@example.org"),
        *(
            "A. Meier",
            "Meier A",
            "sub-AnnMeier",
            "Li Wei",
            "Seán O'Neill",
            "山田太郎",
            "Анна Иванова",
        ),
    ],
)
def test_a_name_is_found_among_codes(name):
    assert find_names({name, *CODES}) == {name}


@pytest.mark.parametrize(
    "scheme",
    [
        *("sub-{:02}", "Patient {}", "Healthy Control {}", "NYU_ASD_{:03}", "pd_off_{}", "患者{}"),
        *(
            "Leeds_MDD_{}",
            "Leeds Depressed {}",
            "NDAR_INV{}AB3CD",
            "a{}f-face-beef-4a1c",
            "Site A {}",
        ),
    ],
)
@pytest.mark.parametrize("n_subjects", [1, 30])
def test_codes_are_no_names(scheme, n_subjects):
    codes = {scheme.format(number + 160) for number in range(n_subjects)}
    assert not find_names(codes, ["Leeds", "depressed"])


def test_several_surnames_are_found_and_sites_are_none():
    surnames = {"Meier", "Okafor", "Tanaka 03", "Rossi04"}
    assert find_names({*surnames, *CODES}) == surnames
    towns = ("Leeds", "York", "Bath", "Hull", "Derby")
    assert not find_names({f"{town}{number}" for town in towns for number in range(3)})


def test_a_name_that_all_ids_share_is_found():
    assert len(find_names({f"Ann Meier {number}" for number in range(9)})) == 9


@pytest.mark.parametrize("key", ["postcode", "postal_code", "zip", "zipcode", "home_street", "plz"])
def test_where_somebody_lives_is_personal(key):
    assert has_personal_title(key)
    assert not has_personal_title("post_score")
