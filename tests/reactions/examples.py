"""Small reactions for the tests. Every value that the tests give them is synthetic."""

SN2 = "[CH3:1][Cl:2].[OH-:3]>>[CH3:1][OH:3].[Cl-:2]"
ABSTRACTION = "[CH4:1].[OH:2]>>[CH3:1].[OH2:2]"
SHIFT = "[CH3:1][CH2:2][O:3]>>[CH2:1][CH2:2][OH:3]"
ADDITION = "[CH3:1].[CH2:2]=[CH2:3]>>[CH3:1][CH2:2][CH2:3]"


def reverse(reaction):
    return ">>".join(reversed(reaction.split(">>")))


def csv(header, *rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])
