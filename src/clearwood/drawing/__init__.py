"""Pictures of trees and of the results that explain them."""
